"""python evaluation/not_people.py pets PETS | drawn: whether pictures without a person give faces, and matches.

The records of the pets list each photo with a face, from PETS, since a few show people too.
"""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from cells import Record
from drawn_pictures import KINDS, picture

from captionface import CaptionFace
from captionface.benchmarks.altered import found_crops
from captionface.benchmarks.promise import matches_among
from captionface.benchmarks.systems import Systems
from captionface.faces.detector.data import pet_photos
from captionface.faces.finder import InputOptions
from captionface.io.images import load_image

DRAWN = 100  # pictures of each kind


def judged(
    model: CaptionFace, photo: Callable[[int], np.ndarray], count: int, aligned: bool = False
) -> tuple[Record, np.ndarray]:
    """What `verify` makes of all pairs of some pictures, and the rows of those with a face."""
    crops, found = found_crops(model.finder, photo, count, InputOptions(aligned=aligned))
    rows = np.flatnonzero(found)
    record = {"pictures": count, "with_face": len(rows), "refused": 0, "pairs": count * (count - 1) // 2, "matches": 0}
    if len(rows):
        faces = Systems.of(model, controls=False).embed(crops[rows], found[rows])["none"]
        matches = np.triu(matches_among(model.thresholds, faces), 1)
        record |= {"refused": int(faces.refused.sum()), "matches": int(matches.sum())}
    return record, rows


def pets(model: CaptionFace, root: Path) -> Iterator[Record]:
    """A record for each folder that holds a `test` folder."""
    photos = [path.relative_to(root) for path in pet_photos(root, "test")]

    def photo(paths: list[Path], row: int) -> np.ndarray:
        return load_image(root / paths[row])

    for kind in dict.fromkeys(path.parts[0] for path in photos):
        paths = [path for path in photos if path.parts[0] == kind]
        record, rows = judged(model, partial(photo, paths), len(paths))
        yield {"kind": kind} | record | {"paths": [paths[row].as_posix() for row in rows]}


def drawn(model: CaptionFace) -> Iterator[Record]:
    """A record for each kind of picture, as a photo and as an aligned crop, which no detector looks at."""
    for kind in KINDS:
        for aligned in (False, True):
            yield {"kind": kind, "aligned": aligned} | judged(model, partial(picture, kind, aligned), DRAWN, aligned)[0]


if __name__ == "__main__":
    for result in pets(CaptionFace(), Path(sys.argv[2])) if sys.argv[1] == "pets" else drawn(CaptionFace()):
        print(json.dumps(result), flush=True)
