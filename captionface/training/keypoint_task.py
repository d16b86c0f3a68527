"""Train a keypoint network on the frames that our own detector gives."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from captionface.auxiliary.keypoint_network import KeypointNetwork, KeypointShape, Regressor, heatmap_loss
from captionface.auxiliary.keypoints import SCHEMES, point_errors
from captionface.data.frames import WIDE, Frames
from captionface.data.shapes import Layout, Shape, read_shapes
from captionface.faces import augment
from captionface.faces.frame import FRAME, framed, moved
from captionface.runtime.files import staged
from captionface.runtime.graphs import on_arrays
from captionface.training.config import Optimizer, TrainConfig
from captionface.training.task import Batch, Task, epoch_rows

SHOWN = 6  # best and worst cases in the report


class KeypointConfig(TrainConfig):
    data: Path = Path("data/lfpw")
    run: Path = Path("runs/keypoints")
    steps: PositiveInt = 900
    batch_size: PositiveInt = 24
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.05
    max_grad_norm: PositiveFloat = 5.0
    validate_every: PositiveInt = 300
    layout: Layout = "ibug"
    shape: KeypointShape = KeypointShape()
    rotation: NonNegativeFloat = 15  # the standard deviation of the random turn, in degrees

    def model_post_init(self, context: object) -> None:
        super().model_post_init(context)
        if (self.layout == "imm") == (self.shape.scheme == "ibug"):
            raise ValueError(f"layout={self.layout} does not have the points of shape.scheme={self.shape.scheme}")


def framed_points(shapes: list[Shape]) -> tuple[Frames, np.ndarray]:
    """The frames, and the points in the wide ones."""
    frames = Frames([shape.path for shape in shapes], [shape.points for shape in shapes])
    return frames, np.stack([moved(shapes[row].points, m) for row, m in zip(frames.rows, frames.matrices, strict=True)])


class KeypointTask(Task):
    kind = "keypoints"
    model: KeypointNetwork

    def __init__(self, config: KeypointConfig) -> None:
        super().__init__()
        self.config, self.scheme = config, SCHEMES[config.shape.scheme]
        splits = read_shapes(config.data, config.layout)
        self.frames, self.points = framed_points(splits["train"])
        held_out, points = framed_points(splits["validation"])
        self.held_out, self.truth = held_out.central(), points - (WIDE - FRAME) / 2
        self.model = KeypointNetwork(config.shape)
        if isinstance(self.model.body, Regressor):
            self.model.body.start = torch.tensor(self.points.mean(0)[self.scheme.found] - (WIDE - FRAME) / 2).float()

    def settings(self) -> dict[str, Any]:
        return {"shape": self.config.shape.model_dump()}

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        rows = epoch_rows(len(self.frames), self.config.batch_size, step, self.config.seed)
        frames, points = [], []
        for wide, marked in zip(self.frames.wide(rows), self.points[rows], strict=True):
            matrix, mirrored = augment.random_framing(rng, WIDE, FRAME, self.config.rotation)
            frame = augment.vary_colours(framed(wide, matrix), rng)
            frames.append(augment.cover_patch(frame, rng) if rng.random() < 0.3 else frame)
            points.append(moved(marked, matrix)[list(self.scheme.mirror) if mirrored else slice(None)])
        return {
            "frames": torch.tensor(np.stack(frames)),
            "points": torch.tensor(np.stack(points)[:, self.scheme.found]).float(),
        }

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        points, heatmaps = self.model.with_heatmaps(batch["frames"])
        losses = {"distance": (points - batch["points"]).norm(dim=2).mean()}
        return losses if heatmaps is None else losses | {"heatmap": heatmap_loss(heatmaps, batch["points"])}

    def _found(self) -> np.ndarray:
        parts = np.array_split(self.held_out, -(-len(self.held_out) // 32))
        return np.concatenate([on_arrays(self.model)(part)[0] for part in parts])

    def validate(self) -> dict[str, float]:
        error = float(point_errors(self._found(), self.truth, self.scheme).mean())
        return {"error": error, "score": -error}

    def illustrate(self, target: Path) -> None:
        from matplotlib.figure import Figure

        found = self._found()
        errors = point_errors(found, self.truth, self.scheme)
        figure = Figure((2 * SHOWN, 8), layout="constrained")
        best, worst, filters = figure.subfigures(3, 1)  # type: ignore[misc]
        for part, title, rows in ((best, "Best", errors.argsort()), (worst, "Worst", (-errors).argsort())):
            part.suptitle(f"{title} validation faces: labels green, found red")
            for place, row in enumerate(rows[:SHOWN], 1):
                panel = part.add_subplot(1, SHOWN, place, title=f"{errors[row]:.1%}", xticks=[], yticks=[])
                panel.imshow(self.held_out[row])
                panel.scatter(*self.truth[row, self.scheme.found].T, s=3, c="lime")
                panel.scatter(*found[row].T, s=3, c="red")
        first = next(layer for layer in self.model.modules() if isinstance(layer, nn.Conv2d))
        filters.suptitle("The first layer's filters")
        for place, kernel in enumerate(first.weight.detach().float().cpu().permute(0, 2, 3, 1), 1):
            panel = filters.add_subplot(-(-first.out_channels // 22), 22, place, xticks=[], yticks=[])
            panel.imshow(0.5 + kernel / (2 * kernel.abs().max() + 1e-9))
        with staged(target) as stage:
            figure.savefig(stage, dpi=100)
