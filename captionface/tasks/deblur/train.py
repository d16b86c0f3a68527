"""Train a network to undo the shared blurs, on aligned faces and on other parts of their photos."""

from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from captionface.datasets.cache.features import FaceSet
from captionface.datasets.photo_sets import read_photos
from captionface.faces.align import SIZE
from captionface.faces.degrade import random_blur
from captionface.io.images import load_image
from captionface.metrics.restoration import psnr
from captionface.reports.report import Report
from captionface.runtime.graphs import in_batches, on_arrays
from captionface.runtime.settings import Share
from captionface.tasks.deblur.network import DeblurNetwork, Name
from captionface.tasks.deblur.predictor import MULTIPLE
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Task, epoch_rows

FLOOR = 1.0  # a squared error, in grey levels, under which a sample has little more to teach


class DeblurConfig(TrainConfig):
    """Settings of `captionface train deblur`.

    Attributes:
        network: The architecture.
        window: The side of a training sample, in pixels.
        sharp_share: The share of samples that are not blurred, and must come back as they are.
        unaligned_share: The share that is cut from anywhere in the photo, and not from the aligned face.
        validation_faces: How many held-out faces are scored.
    """

    run: Path = Path("runs/deblur")
    steps: PositiveInt = 6000
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.05
    validate_every: PositiveInt = 1500
    network: Name = "unet"
    window: Annotated[int, Field(gt=0, le=SIZE, multiple_of=MULTIPLE)] = 96
    sharp_share: Share = 0.08
    unaligned_share: Share = 0.3
    validation_faces: PositiveInt = 320


class DeblurTask(Task):
    """Trains a deblurring network on pairs of a sharp window and its randomly blurred copy."""

    kind = "deblur"
    model: DeblurNetwork

    def __init__(self, config: DeblurConfig) -> None:
        super().__init__()
        self.config, splits = config, read_photos(config.data, "celeba" if config.data.is_dir() else "table")
        self.faces, self.held_out = FaceSet(splits["train"]), FaceSet(splits["validation"])
        torch.manual_seed(config.seed)
        self.model = DeblurNetwork(config.network)

    def settings(self) -> dict[str, Any]:
        """Return what the weights file needs to rebuild the network."""
        return {"network": self.config.network}

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """Return this step's `blurred` and `sharp` windows."""
        config, pairs = self.config, []
        rows = epoch_rows(len(self.faces), config.batch_size, step, config.seed)
        for row, sharp in zip(rows, self.faces.crops(rows), strict=True):
            if rng.random() < config.unaligned_share:
                photo = load_image(self.faces.photos[row].path)
                side = round(min(photo.shape[:2]) * rng.uniform(0.63, 1))
                sharp = cv2.resize(photo[_window(photo, side, rng)], (SIZE, SIZE), interpolation=cv2.INTER_AREA)
            sharp = np.ascontiguousarray(sharp[:, :: rng.choice([1, -1])])
            blurred = sharp if rng.random() < config.sharp_share else random_blur(sharp, rng)
            window = _window(sharp, config.window, rng)
            pairs.append((blurred[window], sharp[window]))
        given, wanted = (torch.tensor(np.stack(side)) for side in zip(*pairs, strict=True))
        return {"blurred": given, "sharp": wanted}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Return the mean logarithm of each sample's squared error, which falls as its PSNR rises."""
        errors = (self.model(batch["blurred"])[0] - batch["sharp"]).square().mean((1, 2, 3))
        return {"error": (errors + FLOOR).log().mean()}

    def validate(self, report: Report | None = None) -> dict[str, float]:
        """Return the PSNR of restored held-out faces, its gain over the input, and the PSNR of sharp ones."""

        def restored(crops: np.ndarray) -> np.ndarray:
            return in_batches(on_arrays(self.model), crops, 16)[0].round().clip(0, 255).astype(np.uint8)

        rows = np.random.default_rng(0).permutation(len(self.held_out))[: self.config.validation_faces]
        sharp, blurred = self.held_out.crops(rows), self.held_out.degraded(rows, random_blur)
        sharper = restored(blurred)
        if report:
            report.restorations(psnr(sharper, sharp), blurred, sharper, sharp)
        given, score, kept = (float(psnr(one, sharp).mean()) for one in (blurred, sharper, restored(sharp)))
        return {"psnr": score, "gain": score - given, "sharp_psnr": kept, "score": score}


def _window(image: np.ndarray, side: int, rng: np.random.Generator) -> tuple[slice, ...]:
    return tuple(slice(start, start + side) for start in rng.integers(0, np.array(image.shape[:2]) - side + 1))
