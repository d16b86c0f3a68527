"""Name the species of CUB's test photos, by the nearest mean of each species' training photos."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface.console import progress
from captionface.datasets.cache.arrays import WHOLE, fitted_photos
from captionface.datasets.cub import read_cub
from captionface.datasets.photos import Photo, captioned
from captionface.encoders.routing import FaceEncoder, Features
from captionface.errors import UsageError
from captionface.faces.finder import BATCH
from captionface.fusion.predictor import Fuser
from captionface.metrics.identification import nearest_class
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import SHOWN, Report
from captionface.reports.results import Result, exhibit


def evaluate_birds(encoder: FaceEncoder, fuser: Fuser | None, root: Path) -> Iterator[Result]:
    """Name the species of each test photo that has captions. The training photos get no captions.

    Args:
        encoder: Must take whole photos.
        fuser: If there is one, adds the systems "none" and "given". With "given", a test photo has its first caption.
        root: CUB's folder.

    Yields:
        A record for each system.

    Raises:
        UsageError: The encoder takes only aligned faces.
        DataError: CUB cannot be read.
    """
    if encoder.source.built_in:
        raise UsageError(f"{encoder.source.name} takes only aligned faces; pass --encoder timm:NAME")
    splits = read_cub(root)
    known, probes = splits["train"], captioned(splits["test"], root)
    classes, truth = (np.array([photo.identity for photo in photos]) for photos in (known, probes))
    gallery, embedded = _vectors(encoder, fuser, known, False), _vectors(encoder, fuser, probes, True)
    for system, vectors in embedded.items():
        named = nearest_class(gallery[system.replace("given", "none")], classes, vectors)
        right = named == truth
        sizes = {"classes": len(set(classes)), "probes": len(truth)}
        metrics = {"rank_1": float(right.mean()), "interval": mean_interval(right, truth)}
        record = {"benchmark": "cub", "damage": "clean", "system": system, **sizes, **metrics}
        yield Result(record, [exhibit(_show_errors, probes, truth, named)] * (system == list(embedded)[-1]))


def _show_errors(report: Report, probes: list[Photo], truth: np.ndarray, named: np.ndarray) -> None:
    photos, wrong = fitted_photos([photo.path for photo in probes], WHOLE), np.flatnonzero(named != truth)
    shown = wrong[:: max(1, len(wrong) // SHOWN)][:SHOWN]
    report.examples("Some errors", (([photos[i]], f"class {truth[i]}, named {named[i]}") for i in shown))


def _vectors(encoder: FaceEncoder, fuser: Fuser | None, photos: list[Photo], text: bool) -> dict[str, np.ndarray]:
    images, parts = fitted_photos([photo.path for photo in photos], WHOLE), []
    for first in progress(range(0, len(photos), BATCH), "Encoding"):
        batch = images[first : first + BATCH]
        vectors, local = encoder.frozen(batch)
        features = Features(batch, vectors, local, np.zeros(len(batch)), encoder.source.identity)
        parts.append({"encoder": vectors} | ({"none": fuser.fuse(features)} if fuser else {}))
        if fuser and text:
            parts[-1]["given"] = fuser.fuse(features, [photo.captions[0] for photo in photos[first : first + BATCH]])
    return {system: np.concatenate([part[system] for part in parts]) for system in parts[0]}
