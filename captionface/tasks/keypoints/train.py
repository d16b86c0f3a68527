"""Train a keypoint network on the frames that our own detector gives."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from captionface.datasets.cache.frames import WIDE
from captionface.faces import augment
from captionface.faces.frame import FRAME, framed, moved
from captionface.reports.report import Report
from captionface.runtime.graphs import in_batches, on_arrays
from captionface.tasks.keypoints.data import KeypointLayout, framed_points, read_keypoints
from captionface.tasks.keypoints.network import KeypointNetwork, KeypointShape, Regressor, heatmap_loss
from captionface.tasks.keypoints.predictor import SCHEMES, point_errors
from captionface.training.config import Optimizer, TrainConfig
from captionface.training.task import Batch, Task, epoch_rows


class KeypointConfig(TrainConfig):
    """The settings of `captionface train keypoints`, with the shipped recipe as defaults."""

    data: Path = Path("data/lfpw")
    run: Path = Path("runs/keypoints")
    steps: PositiveInt = 900
    batch_size: PositiveInt = 24
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.05
    max_grad_norm: PositiveFloat = 5.0
    validate_every: PositiveInt = 300
    layout: KeypointLayout = "ibug"
    shape: KeypointShape = KeypointShape()
    rotation: NonNegativeFloat = 15  # the standard deviation of the random turn, in degrees

    def model_post_init(self, context: object) -> None:
        super().model_post_init(context)
        if (self.layout == "imm") == (self.shape.scheme == "ibug"):
            raise ValueError(f"layout={self.layout} does not have the points of shape.scheme={self.shape.scheme}")


class KeypointTask(Task):
    """Trains on augmented frames, and validates by the normalised mean error."""

    kind = "keypoints"
    model: KeypointNetwork

    def __init__(self, config: KeypointConfig) -> None:
        super().__init__()
        self.config, self.scheme = config, SCHEMES[config.shape.scheme]
        splits = read_keypoints(config.data, config.layout)
        self.frames, self.points = framed_points(splits["train"])
        held_out, points = framed_points(splits["validation"])
        self.held_out, self.truth = held_out.central(), points - (WIDE - FRAME) / 2
        torch.manual_seed(config.seed)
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
        targets = np.stack(points)[:, self.scheme.found]
        return {"frames": torch.tensor(np.stack(frames)), "points": torch.tensor(targets).float()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        points, heatmaps = self.model.with_heatmaps(batch["frames"])
        losses = {"distance": (points - batch["points"]).norm(dim=2).mean()}
        return losses if heatmaps is None else losses | {"heatmap": heatmap_loss(heatmaps, batch["points"])}

    def validate(self, report: Report | None = None) -> dict[str, float]:
        found = in_batches(on_arrays(self.model), self.held_out)[0]
        errors = point_errors(found, self.truth, self.scheme)
        if report:
            report.points(self.held_out, list(self.truth[:, self.scheme.found]), list(found), errors)
            report.examples("The first layer's filters", (([picture], "") for picture in self._filters()))
        return {"error": float(errors.mean()), "score": -float(errors.mean())}

    def _filters(self) -> np.ndarray:
        first = next(layer for layer in self.model.modules() if isinstance(layer, nn.Conv2d))
        kernels = first.weight.detach().float().cpu().permute(0, 2, 3, 1).numpy()
        kernels = 127.5 + 127 * kernels / (abs(kernels).max(axis=(1, 2, 3), keepdims=True) + 1e-9)
        return kernels.astype(np.uint8).repeat(8, axis=1).repeat(8, axis=2)
