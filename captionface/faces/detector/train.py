"""Tune YuNet to propose faces at any angle and down to a few pixels, and not to propose animals."""

from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from captionface.faces.align import warp
from captionface.faces.boxes import centres, extents, moved_boxes, sides
from captionface.faces.candidates import STRIDES
from captionface.faces.detector.network import YuNet
from captionface.faces.detector.scene_task import SMALLEST, SceneConfig, Scenes, SceneTask, photographed, random_turn
from captionface.faces.frame import moved
from captionface.faces.refiner.predictor import MIRRORED
from captionface.runtime.settings import Share
from captionface.training.config import Optimizer
from captionface.training.task import Batch, Group

WINDOW = 160
SIZES = {8: (SMALLEST - 2, 56), 16: (40, 128), 32: (96, np.inf)}  # of the faces that each stride is to find
IGNORED = -1

# Each cell of the three grids: its corner, its stride, and the least and greatest size of its faces.
_CELLS = np.array([(x, y, s, *SIZES[s]) for s in STRIDES for y in range(0, WINDOW, s) for x in range(0, WINDOW, s)])


class DetectorConfig(SceneConfig):
    """The recipe of the shipped first stage."""

    run: Path = Path("runs/detector")
    steps: PositiveInt = 9000
    batch_size: PositiveInt = 24
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 4e-3  # as a share of each tensor's typical value
    validate_every: PositiveInt = 1000
    turned_share: Share = 0.35
    animal_share: Share = 0.12


class DetectorTask(SceneTask):
    """Trains YuNet on windows around faces and animals, with losses for the label, the box and the landmarks."""

    kind = "detector"
    model: YuNet

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__(config)
        self.config = config
        self.model = YuNet.published().to(memory_format=torch.channels_last)

    def groups(self) -> list[Group]:
        """Batch norm is folded into the weights, whose sizes therefore differ widely. The stem stays as it is."""
        tuned = (value for name, value in self.model.named_parameters() if not name.startswith("stem."))
        return [Group([value], rate=max(0.02, value.detach().abs().mean().item())) for value in tuned]

    def sample(self, scenes: Scenes, rng: np.random.Generator) -> dict[str, np.ndarray]:
        if len(scenes.animals) and rng.random() < self.config.animal_share:
            row, face = int(rng.choice(scenes.animals)), None
            size = np.array(scenes.images[row].shape[1::-1])
            centre, scale = size * rng.uniform(0.3, 0.7, 2), np.exp(rng.uniform(-0.3, 0.9)) * WINDOW / size.max()
        else:
            row, face = scenes.face(rng, 0.25)
            box = scenes.scenes[row].boxes[face]
            wanted = np.exp(rng.uniform(np.log(SMALLEST), np.log(48 if rng.random() < 0.3 else 260)))
            scale = float(np.clip(wanted / sides(box), 0.2, 1.3 if sides(box) < 40 else 2.5))
            centre = centres(box) + rng.uniform(-1, 1, 2) * max(16, (WINDOW - scale * sides(box)) / 2) / scale
        angle = random_turn(rng) if rng.random() < self.config.turned_share else rng.normal(0, 0.08)
        mirror, cos, sin = rng.random() < 0.5, scale * np.cos(angle), scale * np.sin(angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * (-1 if mirror else 1, 1)
        matrix = np.column_stack([linear, (WINDOW - 1) / 2 - linear @ centre])
        image, scene = warp(scenes.images[row], matrix, (WINDOW, WINDOW), most=2), scenes.scenes[row]
        boxes = moved_boxes(scene.boxes, matrix)
        landmarks = moved(scene.landmarks, matrix)[:, MIRRORED if mirror else slice(None)]
        blur = 1.0
        if face is not None and sides(boxes[face]) > 32:
            if row in range(len(scenes.crowds), len(scenes.crowds) + len(scenes.portraits)) and rng.random() < 0.3:
                image = self.dressed(image, landmarks[face], rng)
            if rng.random() < 0.12 and len(boxes) < 4:
                blur = min(1.0, rng.uniform(12, 32) / sides(boxes[face]))
        near = (boxes[:, :2] < WINDOW).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
        return {"image": photographed(image, rng, blur), "target": cell_targets(boxes[near], landmarks[near])}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            x = self.model.stem(batch["image"].float().permute(0, 3, 1, 2))
        outputs = torch.cat([grid.flatten(1, 2) for grid in self.model.grids(x)], dim=1).float()
        label = batch["target"][..., 0]
        counted, found, target = label != IGNORED, outputs[label > 0], batch["target"][label > 0]
        faces = max(1, len(target))
        errors = (found[:, 1:] - target[:, 1:].nan_to_num()).abs() * ~target[:, 1:].isnan()
        size = target[:, 3:5].amax(1, keepdim=True).exp()
        return {
            "face": F.binary_cross_entropy_with_logits(outputs[counted][:, 0], label[counted], reduction="sum") / faces,
            "box": (3 * errors[:, :2] / size + 1.5 * errors[:, 2:4]).sum() / faces,
            "landmarks": 0.6 * (errors[:, 4:] / size).sum() / faces,
        }


def cell_targets(boxes: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Assign faces to the cells of a window's three grids.

    Args:
        boxes: [faces, 4], in the window's coordinates.
        landmarks: [faces, 5, 2], NaN where they are unknown.

    Returns:
        What each cell should output [cells, 15], with a label in place of the logit: 1 near the centre of a face of the
        cell's size, IGNORED elsewhere on the middle of a face, and else 0.
    """
    target = np.zeros((len(_CELLS), 15), np.float32)
    if not len(boxes):
        return target
    corner, stride, size, centre = _CELLS[:, :2], _CELLS[:, 2:3], sides(boxes), centres(boxes)
    x, y = (abs(corner[:, axis, None] + stride / 2 - centre[:, axis]) for axis in (0, 1))
    distance = np.maximum(x, y)
    target[(distance < np.maximum(0.35 * size, stride)).any(axis=1), 0] = IGNORED
    own = (distance <= np.maximum(0.15 * size, 0.6 * stride)) & (size >= _CELLS[:, 3:4]) & (size < _CELLS[:, 4:])
    cells = np.flatnonzero(own.any(axis=1))
    face, corner, stride = np.where(own, distance, np.inf)[cells].argmin(axis=1), corner[cells], stride[cells]
    target[cells, 0] = 1
    target[cells, 1:3], target[cells, 3:5] = (centre[face] - corner) / stride, np.log(extents(boxes)[face] / stride)
    target[cells, 5:] = (landmarks[face] - corner[:, None]).reshape(-1, 10) / stride
    return target
