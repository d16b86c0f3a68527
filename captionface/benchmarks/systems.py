"""The systems that a benchmark compares, each a way from aligned crops to vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from captionface.console import progress
from captionface.encoders.routing import Features, RoutedEncoder
from captionface.faces import degrade
from captionface.faces.finder import BATCH
from captionface.model.fuser import Fuser

Describe = Callable[[Features], Sequence[str]]
CaptionSource = Sequence[str | None] | Describe | None  # one for each face, a captioner, or none


def damaged_batches(crops: np.ndarray, damage: degrade.Damage, seed: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
    for first in progress(range(0, len(crops), BATCH), "Encoding"):
        rows = slice(first, first + BATCH)
        yield rows, degrade.damage_rows(crops[rows], range(len(crops))[rows], damage, seed)


def embed_crops(
    encoder: RoutedEncoder,
    fuser: Fuser,
    crops: np.ndarray,
    found: np.ndarray,
    damage: degrade.Damage,
    captions: Mapping[str, CaptionSource],
) -> dict[str, np.ndarray]:
    """The vectors of "encoder" (frozen), "branch" (routed, no fusion), and CaptionFace with each source of captions.

    A photo without a face gets NaN.
    """
    parts: dict[str, list[np.ndarray]] = {}
    for rows, batch in damaged_batches(crops, damage):
        features = encoder.encode(batch)
        vectors = {"encoder": encoder.frozen_vectors(batch, features), "branch": features.vectors}
        for name, source in captions.items():
            vectors[name] = fuser.fuse(features, source(features) if callable(source) else source and source[rows])
        for name, values in vectors.items():
            parts.setdefault(name, []).append(np.where(found[rows, None], values, np.nan))
    return {name: np.concatenate(values) for name, values in parts.items()}
