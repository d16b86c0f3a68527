"""The share of CelebA's test impostors that the thresholds of `verify` accept, by quality and captions."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import verdicts
from captionface.datasets.captioned import CaptionedSplit
from captionface.faces import degrade
from evaluation.catalogue import FACES, benchmark, table
from evaluation.cells import Record, Rows
from evaluation.result_files import read

DAMAGES = ("clean", "16px", "12px")
FARS = (1e-3, 1e-4, 1e-5)
SHARED_CAPTIONS = 4  # how many different captions strangers are made to share
# The systems of a pair's two faces.
WAYS = {"none": ("none", "none"), "second": ("none", "own"), "both": ("own", "own"), "same": ("shared", "shared")}


@benchmark("false-accepts", FACES, minutes=2, sharing="write")
def measure(celeba: Path) -> Iterator[Record]:
    model, split = CaptionFace(), CaptionedSplit(celeba)
    systems, groups = Systems.of(model, controls=False), np.arange(len(split.photos)) % SHARED_CAPTIONS
    shared = np.random.default_rng(0).choice(split.captions, SHARED_CAPTIONS)[groups].tolist()
    captions = {"own": split.captions, "shared": shared}
    faces = {name: systems.embed(split.crops, split.found, degrade.named(name), captions) for name in DAMAGES}
    impostors = (split.identities[:, None] != split.identities) & split.found[:, None] & split.found
    for first, second in combinations_with_replacement(DAMAGES, 2):
        for way, (a, b) in WAYS.items():
            wanted = impostors & (groups[:, None] == groups) if way == "same" else impostors
            sides, count = (faces[first][a], faces[second][b]), (a != "none") + (b != "none")
            rates = {f"{far:.0e}": verdicts(model.thresholds, *sides, far, count)[wanted].mean() for far in FARS}
            names = {"first": first, "second": second, "captions": way}
            yield names | {"pairs": int(wanted.sum()), "far": rates}


@table
def false_accepts() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("false-accepts"):
        cells.setdefault(f"{r['first']} against {r['second']}", []).append(
            " / ".join(f"{rate / float(far):.2f}" for far, rate in r["far"].items())
        )
    return [["", "No caption", "One caption", "Two captions", "The same caption"], *([k, *v] for k, v in cells.items())]
