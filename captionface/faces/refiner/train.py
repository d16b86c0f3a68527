"""Train the detector's second stage on labelled faces, and on what the first stage mistakes for faces."""

from pathlib import Path

import cv2
import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from captionface.console import progress
from captionface.faces.align import roll
from captionface.faces.augment import cover_patch
from captionface.faces.boxes import centres, extents, moved_boxes, overlaps, sides
from captionface.faces.candidates import BOX, LANDMARKS, LOGIT
from captionface.faces.detect import Proposer
from captionface.faces.detector.scene_task import SceneConfig, Scenes, SceneTask, photographed, random_turn
from captionface.faces.frame import moved
from captionface.faces.refiner.network import RefinerNetwork
from captionface.faces.refiner.predictor import CROP, FACE, MIRRORED, crop_matrix, cut
from captionface.runtime.settings import Share
from captionface.runtime.threads import in_order
from captionface.runtime.trained import SHIPPED
from captionface.training.config import Optimizer
from captionface.training.task import Batch

MINED_LOGIT = -4.0  # lower than inference ever proposes, for more and more varied hard negatives


class RefinerConfig(SceneConfig):
    """The recipe of the shipped second stage."""

    run: Path = Path("runs/refiner")
    steps: PositiveInt = 12000
    batch_size: PositiveInt = 128
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.02
    warmup_steps: PositiveInt = 200
    max_grad_norm: PositiveFloat = 5.0
    validate_every: PositiveInt = 2000
    validation_batches: PositiveInt = 40
    detector: Path | None = None  # the first stage's weights; by default the shipped ones
    face_share: Share = 0.58
    animal_share: Share = 0.35  # of the samples that are not faces
    turned_share: Share = 0.15


class RefinerTask(SceneTask):
    """Trains the refiner on crops around labelled faces and the first stage's hard negatives."""

    kind = "refiner"
    model: RefinerNetwork

    def __init__(self, config: RefinerConfig) -> None:
        super().__init__(config)
        self.config = config
        proposer = Proposer(config.detector or SHIPPED / "detector.safetensors")
        self._hard_negatives = {
            id(scenes): [
                _hard_negatives(proposer, scenes, rows) for rows in (scenes.crowds, scenes.animals) if len(rows)
            ]
            for scenes in (self.train_scenes, self.held_out)
        }
        torch.manual_seed(config.seed)
        self.model = RefinerNetwork()

    def sample(self, scenes: Scenes, rng: np.random.Generator) -> dict[str, np.ndarray]:
        target, is_portrait = np.full(15, np.nan, np.float32), False
        if is_face := rng.random() < self.config.face_share:
            row, face = scenes.face(rng, 0.42)
            box, landmarks = scenes.scenes[row].boxes[face], scenes.scenes[row].landmarks[face]
            (x, y), size, angle = centres(box), sides(box), np.nan_to_num(roll(landmarks))
            is_portrait = row >= len(scenes.crowds)
        else:
            places, cumulative = self._hard_negatives[id(scenes)][-1 if rng.random() < self.config.animal_share else 0]
            row, x, y, size, angle = places[cumulative.searchsorted(rng.random() * cumulative[-1])]
        # Most passes start from a good candidate, and some from a poor one.
        error = rng.normal(0, (0.06, 0.06, 0.1, 0.14)) * (2 if rng.random() < 0.25 else 1)
        angle += random_turn(rng) if rng.random() < self.config.turned_share else error[3]
        centre, mirror = np.array([[x, y]]) + size * error[:2], bool(rng.random() < 0.5)
        (matrix,) = crop_matrix(centre, size * np.exp(error[2:3]), np.array([angle]), mirror)
        image, target[0] = cut(scenes.images[int(row)], matrix), is_face
        if is_face:
            inverse = cv2.invertAffineTransform(matrix)
            (box,), landmarks = moved_boxes(box[None], inverse), moved(landmarks, inverse)
            landmarks = landmarks[MIRRORED] if mirror else landmarks
            target[1:] = *centres(box), *np.log(extents(box)), *landmarks.ravel()
            if is_portrait and rng.random() < 0.36:
                image = self.dressed(image, landmarks * FACE + (CROP - 1) / 2, rng)
        if rng.random() < 0.08:
            image = cover_patch(image, rng)
        blurred = size > 30 and rng.random() < (0.45 if is_portrait else 0.15)
        image = photographed(image, rng, rng.uniform(11, 36) / FACE if blurred else 1.0)
        if rng.random() < 0.12:  # a photo that is cropped to the face
            left, top, right, bottom = rng.integers(3, 19, 4)
            image = image.copy()
            image[: top * 2 // 3] = image[CROP - bottom * 2 // 3 :] = image[:, :left] = image[:, CROP - right :] = 0
        return {"crop": image, "target": target}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        (outputs,), target = self.model(batch["crop"]), batch["target"]
        errors, known = (outputs - target.nan_to_num()).abs(), ~target.isnan()
        means = (errors * known).sum(0) / known.sum(0).clamp_min(1)
        return {
            "face": F.binary_cross_entropy_with_logits(outputs[:, 0], target[:, 0]),
            "box": 3 * means[1:5].mean(),
            "landmarks": 10 * means[5:].mean(),
        }


def _hard_negatives(proposer: Proposer, scenes: Scenes, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Candidates that are on no face: each one's scene, centre, size and angle, and their summed sampling weights."""

    def mine(row: int) -> np.ndarray:
        image, boxes = scenes.images[row], scenes.scenes[row].boxes
        found = proposer.propose(image, 1.0, MINED_LOGIT)
        found = found[overlaps(found[BOX], boxes).max(axis=1, initial=0) < 0.12]
        angles = roll(found[LANDMARKS].reshape(-1, 5, 2))
        weights = np.exp(0.5 * found[LOGIT].clip(max=0)) * sides(found[BOX]).clip(8, 64) ** 0.7
        return np.column_stack([np.full(len(found), row), centres(found[BOX]), sides(found[BOX]), angles, weights])

    table = np.concatenate(list(in_order(mine, progress(rows.tolist(), "Mining hard negatives"))))
    return table[:, :5], np.cumsum(table[:, 5])
