"""Name the species of CUB's test photos, by the nearest mean of each species' training photos."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from captionface.console import progress
from captionface.datasets.cache.arrays import WHOLE, fitted_photos
from captionface.datasets.cub import read_cub
from captionface.datasets.photos import Photo, captioned
from captionface.encoders.routing import Features, RoutedEncoder
from captionface.errors import UsageError
from captionface.faces.finder import BATCH
from captionface.fusion.predictor import Fuser
from captionface.metrics.identification import nearest_class
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import SHOWN, Report


def evaluate_birds(
    encoder: RoutedEncoder, fuser: Fuser | None, root: Path, report: Report | None = None
) -> Iterator[dict[str, Any]]:
    """The training photos get no captions. With "given", a test photo has its first one."""
    if encoder.source.built_in:
        raise UsageError(f"{encoder.source.name} takes only aligned faces; pass --encoder timm:NAME")
    splits = read_cub(root)
    known, probes = splits["train"], captioned(splits["test"], root)
    classes, truth = (np.array([photo.identity for photo in photos]) for photos in (known, probes))
    gallery, embedded = _vectors(encoder, fuser, known, False), _vectors(encoder, fuser, probes, True)
    for system, vectors in embedded.items():
        named = nearest_class(gallery[system.replace("given", "none")], classes, vectors)
        right = named == truth
        if report and system == list(embedded)[-1]:
            photos = fitted_photos([photo.path for photo in probes], WHOLE)
            wrong = np.flatnonzero(~right)[:: max(1, int((~right).sum()) // SHOWN)][:SHOWN]
            report.examples("Some errors", (([photos[i]], f"class {truth[i]}, named {named[i]}") for i in wrong))
        sizes = {"classes": len(set(classes)), "probes": len(truth)}
        figures = {"rank_1": float(right.mean()), "interval": mean_interval(right, truth)}
        yield {"benchmark": "cub", "damage": "clean", "system": system, **sizes, **figures}


def _vectors(encoder: RoutedEncoder, fuser: Fuser | None, photos: list[Photo], text: bool) -> dict[str, np.ndarray]:
    images, parts = fitted_photos([photo.path for photo in photos], WHOLE), []
    for first in progress(range(0, len(photos), BATCH), "Encoding"):
        batch = images[first : first + BATCH]
        vectors, local = encoder.frozen(batch)
        features = Features(batch, vectors, local, np.zeros(len(batch)), encoder.source.identity)
        parts.append({"encoder": vectors} | ({"none": fuser.fuse(features)} if fuser else {}))
        if fuser and text:
            parts[-1]["given"] = fuser.fuse(features, [photo.captions[0] for photo in photos[first : first + BATCH]])
    return {system: np.concatenate([part[system] for part in parts]) for system in parts[0]}
