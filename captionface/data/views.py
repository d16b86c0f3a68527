"""Cached features of each face as it is and after random damage, and of each caption."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from accelerate import PartialState

from captionface.data.cache import cached_rows
from captionface.data.features import FaceSet, has_bfloat16
from captionface.encoders import routing
from captionface.faces import degrade
from captionface.runtime.files import digest
from captionface.runtime.weights import MINILM
from captionface.text.encoder import TextEncoder

TRAINING_TOKENS = 48  # longer captions are cut


def damaged_features(faces: FaceSet, branch: Path, damage: str, seed: int = 0) -> list[np.ndarray]:
    """Vectors and local maps as inference routes them. `damage` is "random" or a benchmark condition."""
    device = str(PartialState().device)
    encoder = routing.RoutedEncoder(branch, "cpu-bf16" if device == "cpu" and has_bfloat16() else device)
    harm = degrade.mirror_and_damage if damage == "random" else degrade.named(damage)

    def compute(rows: range) -> list[np.ndarray]:
        features = encoder.encode(faces.damaged(rows, harm, seed))
        return [features.vectors, features.local.astype(np.float16)]

    key = digest(faces.key, branch, routing.POOR, Path(degrade.__file__), seed)
    return cached_rows(damage, key, len(faces), compute)


class Views:
    """View 0 of a face is the clean one; the others are damaged."""

    def __init__(self, faces: FaceSet, branch: Path, damaged: int) -> None:
        self._faces = faces
        self._views = [faces.clean, *(damaged_features(faces, branch, "random", seed) for seed in range(damaged))]

    def draw(self, count: int, clean_share: float, rng: np.random.Generator) -> np.ndarray:
        poor = rng.random(count) >= clean_share
        return poor * rng.integers(1, len(self._views), count) if len(self._views) > 1 else np.zeros(count, int)

    def features(self, rows: np.ndarray, views: np.ndarray) -> dict[str, np.ndarray]:
        vector, local = (
            np.stack([self._views[v][part][r] for v, r in zip(views, rows, strict=True)]) for part in (0, 1)
        )
        return {"vector": vector, "local": local}

    def crops(self, rows: np.ndarray, views: np.ndarray) -> np.ndarray:
        """The faces that those features were made from."""
        crops = self._faces.crops(rows)
        for view in np.unique(views[views > 0]):
            crops[views == view] = self._faces.damaged(rows[views == view], degrade.mirror_and_damage, view - 1)
        return crops

    def sample(self, rows: np.ndarray, clean_share: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return self.features(rows, self.draw(len(rows), clean_share, rng))


class TextFeatures:
    def __init__(self, texts: Sequence[str]) -> None:
        encoder = cache(lambda: TextEncoder(str(PartialState().device)))
        order = np.argsort([len(text) for text in texts], kind="stable")  # so that a batch needs little padding
        self._place = np.argsort(order)

        def compute(rows: range) -> list[np.ndarray]:
            tokens, mask = (part[:, :TRAINING_TOKENS] for part in encoder().encode([texts[i] for i in order[rows]]))
            padding = ((0, 0), (0, TRAINING_TOKENS - mask.shape[1]))
            return [np.pad(tokens.astype(np.float16), (*padding, (0, 0))), np.pad(mask, padding)]

        self._tokens, self._mask = cached_rows("captions", digest(MINILM, *texts), len(texts), compute)

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        mask = self._mask[self._place[indices]]
        length = mask.sum(axis=1).max()
        return {"tokens": self._tokens[self._place[indices], :length], "mask": mask[:, :length]}
