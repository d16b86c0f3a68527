"""Whether pictures without a person give faces, and matches."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.altered import found_crops
from captionface.benchmarks.promise import matches_among
from captionface.benchmarks.systems import Systems
from captionface.faces.finder import InputOptions
from captionface.io.images import load_image
from evaluation.catalogue import FACES, benchmark, table
from evaluation.cells import Record, Rows, percent
from evaluation.result_files import read
from evaluation.shipped._drawn_pictures import KINDS, picture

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


@benchmark("pets", FACES, minutes=1)
def measure_pets(pets: Path) -> Iterator[Record]:
    """A record for each folder that holds a `test` folder. It lists the photos with a face: a few show people."""
    from captionface.faces.detector.data import pet_photos

    model = CaptionFace()
    photos = [path.relative_to(pets) for path in pet_photos(pets, "test")]

    def photo(paths: list[Path], row: int) -> np.ndarray:
        return load_image(pets / paths[row])

    for kind in dict.fromkeys(path.parts[0] for path in photos):
        paths = [path for path in photos if path.parts[0] == kind]
        record, rows = judged(model, partial(photo, paths), len(paths))
        yield {"kind": kind} | record | {"paths": [paths[row].as_posix() for row in rows]}


@benchmark("non-faces", FACES, minutes=0.3)
def measure_drawn() -> Iterator[Record]:
    """A record for each kind of picture, as a photo and as an aligned crop, which no detector looks at."""
    model = CaptionFace()
    for kind in KINDS:
        for aligned in (False, True):
            yield {"kind": kind, "aligned": aligned} | judged(model, partial(picture, kind, aligned), DRAWN, aligned)[0]


def not_people_rows(records: Iterable[Record], name: Callable[[Record], str]) -> Rows:
    rows = [["", "Pictures", "With a face", "Of those, refused", "Pairs", "Pairs that match"]]
    for r in records:
        found = f"{r['with_face']:,} ({percent(r['with_face'] / r['pictures'])}%)"
        rows.append([name(r), f"{r['pictures']:,}", found, *(f"{r[key]:,}" for key in ("refused", "pairs", "matches"))])
    return rows


@table
def pets() -> Rows:
    return not_people_rows(read("pets"), lambda r: f"`{r['kind']}`")


@table
def non_faces() -> Rows:
    return not_people_rows(read("non-faces"), lambda r: r["kind"].capitalize() + ", `--aligned`" * r["aligned"])
