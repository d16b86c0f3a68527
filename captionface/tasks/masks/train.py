"""Train the mask network on the frames that our own detector gives."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from captionface.datasets.cache.frames import WIDE, overlap
from captionface.errors import DataError, WeightsError
from captionface.faces import augment
from captionface.faces.frame import FRAME, framed, moved
from captionface.reports.report import Report
from captionface.runtime.graphs import in_batches, on_arrays
from captionface.runtime.settings import Share
from captionface.tasks.masks.data import MaskFrames, MaskLayout, bare_faces, read_masks
from captionface.tasks.masks.network import MaskNetwork
from captionface.training.config import Optimizer, TrainConfig
from captionface.training.task import Batch, Group, Task, epoch_rows


class MaskConfig(TrainConfig):
    """The settings of `captionface train masks`, with the shipped recipe as defaults."""

    data: Path = Path("data/masks")
    run: Path = Path("runs/masks")
    steps: PositiveInt = 600
    batch_size: PositiveInt = 32
    optimizer: Optimizer = "adamw"
    learning_rate: PositiveFloat = 7e-4
    weight_decay: NonNegativeFloat = 0.05
    max_grad_norm: PositiveFloat = 5.0
    validate_every: PositiveInt = 200
    layout: MaskLayout = "voc"
    backbone: str = "mobilenetv2_100.ra_in1k"  # a convolutional timm model
    celeba: Path | None = Path("data/celeba")  # for more bare faces, half of them bearded
    celeba_photos: PositiveInt = 3000
    celeba_share: Share = 0.25  # of a batch


class MaskTask(Task):
    """Trains the type and box heads on augmented frames, with CelebA's as further bare faces."""

    kind = "masks"
    model: MaskNetwork

    def __init__(self, config: MaskConfig) -> None:
        super().__init__()
        self.config, splits = config, read_masks(config.data, config.layout)
        self.types = sorted({face.kind for face in splits["train"] if face.kind})
        if not self.types or (config.celeba is None and all(face.kind for face in splits["train"])):
            raise DataError(f"{config.data}: training needs masked faces, and bare ones from it or from celeba=FOLDER")
        self.own, self.held_out = (MaskFrames(splits[split], self.types) for split in ("train", "validation"))
        self.bare = MaskFrames(bare_faces(config.celeba, config.celeba_photos), []) if config.celeba else None
        torch.manual_seed(config.seed)
        self.model = MaskNetwork(config.backbone, len(self.types))

    def settings(self) -> dict[str, Any]:
        return {"backbone": self.config.backbone, "types": self.types}

    def check_start(self, settings: dict[str, Any], path: Path) -> None:
        if settings["types"] != self.types:
            raise WeightsError(f"{path}: knows the types {', '.join(settings['types'])}, which the data's are not")

    def groups(self) -> list[Group]:
        heads = [*self.model.kind.parameters(), *self.model.place.parameters()]
        return [Group(list(self.model.backbone.parameters())), Group(heads, rate=4, tables=True)]

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        config, samples = self.config, []
        extra = round(config.celeba_share * config.batch_size) if self.bare else 0
        for source, count in ((self.own, config.batch_size - extra), (self.bare, extra)):
            if source and count:
                rows = epoch_rows(len(source.frames), count, step, config.seed)
                for row, wide in zip(rows, source.frames.wide(rows), strict=True):
                    label, corners = source.labels[row], source.corners[row]
                    matrix = augment.random_framing(rng, WIDE, FRAME, degrees=6)[0]
                    frame = augment.vary_colours(framed(wide, matrix), rng)
                    half = np.diff(corners, axis=0) / 2 * np.linalg.norm(matrix[:, :2], axis=0)
                    samples.append((frame, label, moved(corners.mean(0), matrix) + half * [[-1], [1]]))
        frames, labels, boxes = (torch.tensor(np.stack(part)) for part in zip(*samples, strict=True))
        return {"frames": frames, "labels": labels, "corners": boxes.float()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits, corners = self.model.logits_and_corners(batch["frames"])
        distance = (corners - batch["corners"]).abs().mean((1, 2)) * (batch["labels"] > 0)
        return {"type": F.cross_entropy(logits, batch["labels"]), "box": distance.mean() / 8}

    def validate(self, report: Report | None = None) -> dict[str, float]:
        faces, frames = self.held_out, self.held_out.frames.central()
        probabilities, corners = in_batches(on_arrays(self.model), frames)
        if report:
            report.classes("masks", ["bare", *self.types], faces.labels, probabilities, frames)
        worn, truth = faces.labels > 0, faces.corners - (WIDE - FRAME) / 2
        overlaps = np.array([overlap(a.ravel(), b.ravel()) for a, b in zip(corners, truth, strict=True)])
        metrics = {
            "worn": float(np.mean((probabilities[:, 0] < 0.5) == worn)),
            "type": float(np.sum(worn & (1 + probabilities[:, 1:].argmax(1) == faces.labels)) / max(1, worn.sum())),
            "overlap": float(overlaps[worn].sum() / max(1, worn.sum())),
        }
        return {**metrics, "score": float(np.mean(list(metrics.values())))}
