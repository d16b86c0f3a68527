"""Verification on LFW's pairs: as they are, at 16 px, with generated captions, and packed into an InsightFace .bin."""

import io
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from PIL import Image

from captionface import CaptionFace
from captionface.benchmarks.pairs import evaluate_pairs
from captionface.benchmarks.systems import Systems
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.degraded import CLEAN
from captionface.datasets.pair_sets import read_pairs
from captionface.datasets.pairs import Pairs
from evaluation.catalogue import FACES, benchmark, evaluate, evaluated, summary, table
from evaluation.cells import NAMES, Record, Rows, against_sface, by_folds, percent
from evaluation.result_files import read, read_beside

evaluate(__name__, "lfw", "lfw LFW --captions none", FACES, minutes=2.5, sharing="write")
evaluate(__name__, "lfw-16px", "lfw LFW --damage 16px --captions none", FACES, minutes=2)


def pack(pairs: Pairs, target: Path) -> None:
    """As PNG, so that no pixel changes."""
    images = []
    for crop in aligned_crops(cast(list[Path], pairs.images))[0]:
        Image.fromarray(crop).save(file := io.BytesIO(), "PNG", compress_level=1)
        images.append(file.getvalue())
    both = [images[side] for pair in zip(pairs.first, pairs.second, strict=True) for side in pair]
    target.write_bytes(pickle.dumps((both, pairs.same.tolist())))


@benchmark("lfw-packed", FACES, minutes=2)
def measure_packed(lfw: Path) -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as folder:
        pack(read_pairs("lfw", lfw), Path(folder, "lfw.bin"))
        for options in ([], ["--mirror"]):
            yield from evaluated("lfw", folder, "--captions", "none", *options)


@benchmark("lfw-generated", (*FACES, "portrait", "gptface"), minutes=4)
def measure_generated(lfw: Path) -> Iterator[Record]:
    model = CaptionFace()
    systems, captions = Systems.of(model, controls=False), {"generated": model.captioner.describe_for_fusion}
    for result in evaluate_pairs(systems, read_pairs("lfw", lfw), captions, {"clean": CLEAN}):
        yield result.record


@summary("results", rank=10)
def lfw_summary() -> Rows:
    return [
        ["[Ordinary photos](#lfw): accuracy on LFW", *against_sface(read("lfw"), lambda r: percent(r["accuracy"], 2))]
    ]


@table
def lfw() -> Rows:
    return by_folds(read("lfw"))


@table
def lfw_16px() -> Rows:
    return by_folds(read("lfw-16px"))


@table
def lfw_generated() -> Rows:
    return by_folds(r for r in read("lfw-generated") if r["system"] in ("none", "generated"))


@table
def lfw_packed() -> Rows:
    rows = [["", "From the photos", "From the .bin", "The same, with `--mirror`"]]
    photos = {r["system"]: r["accuracy"] for r in read_beside("lfw-packed", "lfw", "lfw-generated")}
    for system in ("encoder", "none"):
        packed = [r["accuracy"] for r in read("lfw-packed") if r["system"] == system]
        rows.append([NAMES[system], *(percent(accuracy, 2) for accuracy in (photos.get(system), *packed))])
    return rows
