"""What the tasks of the detector's two stages share: their photos, and the changes that are made to them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from pydantic import PositiveInt

from captionface.datasets.celeba import read_celeba
from captionface.datasets.cub import read_cub
from captionface.datasets.fairface import read_fairface
from captionface.datasets.splits import Split, train_or_validation
from captionface.datasets.wider import Scene, read_wider_train
from captionface.errors import DataError
from captionface.faces import degrade, occluders
from captionface.faces.align import TEMPLATE, similarity
from captionface.faces.augment import vary_colours
from captionface.faces.boxes import sides
from captionface.faces.detector.data import decoded_scenes, labelled_portraits, pet_photos
from captionface.reports.report import Report
from captionface.training.config import TrainConfig
from captionface.training.task import Batch, Task

SMALLEST = 9  # pixels; smaller faces are neither sought nor counted as background


class SceneConfig(TrainConfig):
    """The data sets that both stages of the detector are trained on."""

    data: Path = Path("data/wider")
    celeba: Path | None = Path("data/celeba")  # portraits, which the published YuNet labels
    fairface: Path | None = Path("data/fairface")
    pets: Path | None = Path("data/pets")  # photos without human faces
    cub: Path | None = Path("data/cub")
    portraits: PositiveInt = 7000  # from each of the two sets, at most
    validation_batches: PositiveInt = 12


class Scenes:
    """One split's decoded photos. Crowds are WIDER's, portraits have one model-labelled face, and animals none."""

    def __init__(self, crowds: list[Scene], portraits: list[Scene], animals: list[Scene]) -> None:
        self.scenes = [*crowds, *portraits, *animals]
        self.images = decoded_scenes(self.scenes)
        self.crowds, self.portraits, self.animals = np.split(
            np.arange(len(self.scenes)), np.cumsum([len(crowds), len(portraits)])
        )
        sizes = [sides(scene.boxes) for scene in crowds]
        self._faces = [(row, face) for row, own in enumerate(sizes) for face in np.flatnonzero(own >= SMALLEST)]
        # Without these weights, the tiny faces of a few large crowds would be most of the data.
        weights = [min(sizes[row][face], 40) / len(sizes[row]) ** 0.25 for row, face in self._faces]
        self._cumulative = np.cumsum(weights)

    def face(self, rng: np.random.Generator, portrait_share: float) -> tuple[int, int]:
        """A random face, as its scene's row and its own place there."""
        if len(self.portraits) and rng.random() < portrait_share:
            return int(self.portraits[rng.integers(len(self.portraits))]), 0
        return self._faces[self._cumulative.searchsorted(rng.random() * self._cumulative[-1])]


class SceneTask(Task):
    """The base of both stages' tasks. It holds the photos, and a subclass draws `sample`s from them."""

    def __init__(self, config: SceneConfig) -> None:
        super().__init__()
        self._config, crowds = config, read_wider_train(config.data)
        if not crowds["train"] or not crowds["validation"]:
            raise DataError(f"{config.data}: too small: its train or validation split has no photos")
        people: list[Any] = [read_celeba(config.celeba)] if config.celeba else []
        people += [read_fairface(config.fairface)] if config.fairface else []
        animals = pet_photos(config.pets, "train") if config.pets else []
        animals += [photo.path for photo in read_cub(config.cub)["train"][::2]] if config.cub else []

        def scenes(split: Split, count: int) -> Scenes:
            portraits = [photo.path for splits in people for photo in _spread(splits[split], count)]
            faceless = [Scene.of(path) for path in animals if train_or_validation(path.name) == split]
            return Scenes(crowds[split], labelled_portraits(portraits), faceless)

        self.train_scenes = scenes("train", config.portraits)
        self.held_out = scenes("validation", max(1, config.portraits // 20))
        rng = np.random.default_rng(config.seed)
        self._worn = [draw(rng) for _ in range(150) for draw in occluders.WORN.values()]

    def settings(self) -> dict[str, Any]:
        return {}

    def sample(self, scenes: Scenes, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """One training example."""
        raise NotImplementedError

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        return self._batch(self.train_scenes, rng)

    def validate(self, report: Report | None = None) -> dict[str, float]:
        losses = [self({name: self.on_device(a) for name, a in batch.items()}) for batch in self._held_out_batches]
        means = {f"validation/{name}": float(np.mean([own[name].item() for own in losses])) for name in losses[0]}
        return {**means, "score": -sum(means.values())}

    def dressed(self, image: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The image with a mask or sunglasses on the face that has these landmarks."""
        return occluders.wearing(image, self._worn[rng.integers(len(self._worn))], similarity(TEMPLATE, landmarks))

    @cached_property
    def _held_out_batches(self) -> list[Batch]:
        return [self._batch(self.held_out, np.random.default_rng(n)) for n in range(self._config.validation_batches)]

    def _batch(self, scenes: Scenes, rng: np.random.Generator) -> Batch:
        samples = [self.sample(scenes, rng) for _ in range(self._config.batch_size)]
        return {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}


def random_turn(rng: np.random.Generator) -> float:
    """Any angle in radians, or as often a quarter or half turn."""
    return rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(1, 4) * np.pi / 2 + rng.normal(0, 0.1)


def photographed(image: np.ndarray, rng: np.random.Generator, scale: float = 1.0) -> np.ndarray:
    """The picture as a worse camera might have taken it, with `scale` times as many pixels along a side."""
    size = image.shape[1::-1]
    if rng.random() < 0.6:
        image = vary_colours(image, rng)
    if (luck := rng.random()) < 0.07:
        image = cv2.convertScaleAbs(image, alpha=rng.uniform(0.15, 0.6))
    elif luck < 0.12:
        image = degrade.motion_blur(image, rng.uniform(2, 6), rng.uniform(0, np.pi))
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.08:
        image = degrade.sensor_noise(image, rng.uniform(1, 10) * scale, rng)
    if rng.random() < (0.5 if scale < 1 else 0.1):
        image = degrade.jpeg(image, int(rng.integers(50, 96)))
    return cv2.resize(image, size) if scale < 1 else image


def _spread(photos: Sequence[Any], count: int) -> list[Any]:
    return [photos[row] for row in np.unique(np.linspace(0, len(photos), count, endpoint=False, dtype=int)) if photos]
