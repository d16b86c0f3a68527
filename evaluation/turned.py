"""python evaluation/turned.py LFW: the share of turned photos that `verify` matches with their upright copy."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.altered import found_crops, turned
from captionface.benchmarks.promise import FAR
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import Templates, verdicts
from captionface.io.images import load_image, photos_under
from captionface.metrics.resampling import mean_interval

PEOPLE, ANGLES = 500, (45, 90, 180, 270)


def turned_photo(paths: list[Path], degrees: int, row: int) -> np.ndarray:
    return turned(load_image(paths[row]), degrees)


if __name__ == "__main__":
    model = CaptionFace()
    systems = Systems.of(model, controls=False)
    paths = list({path.parent: path for path in photos_under(Path(sys.argv[1], "lfw"))}.values())  # one of each person
    paths = paths[:: max(1, len(paths) // PEOPLE)][:PEOPLE]

    def templates(degrees: int) -> Templates:
        return systems.embed(*found_crops(model.finder, partial(turned_photo, paths, degrees), len(paths)))["none"]

    upright = templates(0)
    for degrees in ANGLES:
        faces = templates(degrees)
        matched = verdicts(model.thresholds, upright, faces, FAR).diagonal()
        shares = {"found": faces.found.mean(), "refused": faces.refused.mean(), "matched": matched.mean()}
        interval = mean_interval(matched, np.arange(len(paths)))
        print(json.dumps({"degrees": degrees, "photos": len(paths), **shares, "interval": interval}), flush=True)
