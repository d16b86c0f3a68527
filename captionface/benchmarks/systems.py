"""The systems that a benchmark compares, each a way from aligned crops to vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from captionface.console import progress
from captionface.encoders.routing import Features, RoutedEncoder
from captionface.faces import degrade
from captionface.faces.finder import BATCH
from captionface.model.fuser import Fuser

Describe = Callable[[Features], Sequence[str]]
CaptionSource = Sequence[str | None] | Describe | None  # one for each face, a captioner, or none


@dataclass(frozen=True)
class Embedded:
    vectors: dict[str, np.ndarray]  # by system; NaN for a photo without a face
    damage: np.ndarray


def damaged_batches(crops: np.ndarray, damage: degrade.Damage, seed: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
    """A face's damage depends on the seed and its row alone."""
    for first in progress(range(0, len(crops), BATCH), "Encoding"):
        rows = range(first, min(first + BATCH, len(crops)))
        yield slice(rows.start, rows.stop), np.stack([damage(crops[r], np.random.default_rng([seed, r])) for r in rows])


def embed_crops(
    encoder: RoutedEncoder,
    fuser: Fuser,
    crops: np.ndarray,
    found: np.ndarray,
    damage: degrade.Damage,
    captions: Mapping[str, CaptionSource],
    *,
    baseline: bool = True,
) -> Embedded:
    """The vectors of "encoder" (frozen), "branch" (routed, no fusion), and CaptionFace with each source of captions."""
    parts: dict[str, list[np.ndarray]] = {}
    estimates = []
    for rows, batch in damaged_batches(crops, damage):
        features = encoder.encode(batch)
        vectors = {}
        if baseline:
            vectors = {"encoder": features.vectors.copy(), "branch": features.vectors}
            if features.poor.any():
                vectors["encoder"][features.poor] = encoder.frozen(batch[features.poor])[0]
        for name, source in captions.items():
            vectors[name] = fuser.fuse(features, source(features) if callable(source) else source and source[rows])
        for name, values in vectors.items():
            parts.setdefault(name, []).append(np.where(found[rows, None], values, np.nan))
        estimates.append(features.damage)
    return Embedded({name: np.concatenate(values) for name, values in parts.items()}, np.concatenate(estimates))
