"""The share of turned photos that `verify` matches with their upright copy."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.altered import found_crops
from captionface.benchmarks.altered import turned as rotated
from captionface.benchmarks.promise import FAR
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import Templates, verdicts
from captionface.io.images import load_image, photos_under
from captionface.metrics.resampling import mean_interval
from evaluation.catalogue import FACES, benchmark, table
from evaluation.cells import Record, Rows, percent, span
from evaluation.result_files import read

PEOPLE, ANGLES = 500, (45, 90, 180, 270)


def turned_photo(paths: list[Path], degrees: int, row: int) -> np.ndarray:
    return rotated(load_image(paths[row]), degrees)


@benchmark("turned", FACES, minutes=1)
def measure(lfw: Path) -> Iterator[Record]:
    model = CaptionFace()
    systems = Systems.of(model, controls=False)
    paths = list({path.parent: path for path in photos_under(lfw / "lfw")}.values())  # one of each person
    paths = paths[:: max(1, len(paths) // PEOPLE)][:PEOPLE]

    def templates(degrees: int) -> Templates:
        return systems.embed(*found_crops(model.finder, partial(turned_photo, paths, degrees), len(paths)))["none"]

    upright = templates(0)
    for degrees in ANGLES:
        faces = templates(degrees)
        matched = verdicts(model.thresholds, upright, faces, FAR).diagonal()
        shares = {"found": faces.found.mean(), "refused": faces.refused.mean(), "matched": matched.mean()}
        interval = mean_interval(matched, np.arange(len(paths)))
        yield {"degrees": degrees, "photos": len(paths), **shares, "interval": interval}


@table
def turned() -> Rows:
    rows = [["Degrees", "Photos", "A face is found", "It is refused", "It matches the upright copy"]]
    for r in read("turned"):
        shares = [percent(r["found"]), percent(r["refused"]), span(r["matched"], *r["interval"])]
        rows.append([str(r["degrees"]), str(r["photos"]), *shares])
    return rows
