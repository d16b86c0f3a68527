"""The systems that a benchmark compares, each a way from aligned crops to vectors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from captionface.console import progress
from captionface.encoders.routing import Features, RoutedEncoder
from captionface.faces import degrade
from captionface.faces.finder import BATCH
from captionface.fuser import Fuser

Describe = Callable[[Features], Sequence[str]]
CaptionSource = Sequence[str | None] | Describe | None  # one for each face, a captioner, or none


def damaged_batches(crops: np.ndarray, damage: degrade.Damage, seed: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
    for first in progress(range(0, len(crops), BATCH), "Encoding"):
        rows = slice(first, first + BATCH)
        yield rows, degrade.damage_rows(crops[rows], range(len(crops))[rows], damage, seed)


def embed_crops(
    encoder: RoutedEncoder,
    fuser: Fuser | None,
    crops: np.ndarray,
    found: np.ndarray,
    damage: degrade.Damage,
    captions: Mapping[str, CaptionSource],
    mirror: bool = False,
) -> dict[str, np.ndarray]:
    """The vectors of "encoder" (frozen), "branch" (routed, no fusion), and CaptionFace with each source of captions.

    The last two are left out for an encoder that lacks them. A photo without a face gets NaN. With `mirror`, each
    vector is averaged with that of the face's mirror image, which gets the same caption.
    """
    parts: dict[str, list[np.ndarray]] = {}
    for rows, batch in damaged_batches(crops, damage):
        sides = [encoder.encode(side) for side in ([batch, batch[:, :, ::-1]] if mirror else [batch])]
        vectors = {"encoder": [encoder.frozen_vectors(side) for side in sides]}
        if encoder.routes:
            vectors["branch"] = [side.vectors for side in sides]
        for name, source in captions.items():
            if fuser:
                texts = source(sides[0]) if callable(source) else source and source[rows]
                vectors[name] = [fuser.fuse(side, texts) for side in sides]
        for name, values in vectors.items():
            total = np.sum(values, axis=0)
            unit = total / np.linalg.norm(total, axis=1, keepdims=True) if mirror else total
            parts.setdefault(name, []).append(np.where(found[rows, None], unit, np.nan))
    return {name: np.concatenate(values) for name, values in parts.items()}
