"""Masks on their test photos, and false alarms on CelebA's. The table adds the baseline that a study fits."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.datasets.celeba import read_celeba
from captionface.text import attributes
from evaluation.catalogue import DETECTOR, benchmark, evaluated, summary, table
from evaluation.cells import Record, Rows, percent, span
from evaluation.result_files import read


@benchmark("masks", (*DETECTOR, "masks"), minutes=2.5)
def measure(masks: Path, celeba: Path) -> Iterator[Record]:
    photos, no_beard = read_celeba(celeba)["test"], attributes.NAMES.index("No_Beard")
    results = CaptionFace().analyze([photo.path for photo in photos], only=["mask"], on_error=lambda error: None)
    bearded = {str(photo.path) for photo in photos if photo.attributes[no_beard] != attributes.PRESENT}
    yield evaluated("masks", masks)[0] | {
        "celeba_photos": len(results),
        "false_alarms": float(np.mean([result.mask is not None for result in results])),
        "with_beards": float(np.mean([result.mask is not None for result in results if result.image in bearded])),
    }


@summary("analysis", rank=50)
def masks_summary() -> Rows:
    (r,) = read("masks")
    return [["[Masks](#masks): worn or not / the type", f"{percent(r['worn'])} / {percent(r['type'])}", "–"]]


@table
def masks() -> Rows:
    names = {"head": "Linear head on SFace, and the mean box", "masks": "Mask network (shipped)"}
    rows = [["", "Worn or not", "Type", "Both, of the detected faces", "AP", "False alarms on CelebA: all / bearded"]]
    for r in read("masks-head") + read("masks"):
        detected = f"{percent(r['worn_if_detected'])} / {percent(r['type_if_detected'])}"
        alarms = f"{percent(r['false_alarms'], 2)} / {percent(r['with_beards'], 2)}" if "false_alarms" in r else "–"
        overall = (span(r[key], *r[f"{key}_interval"]) for key in ("worn", "type"))
        rows.append([names[r["system"]], *overall, detected, percent(r["average_precision"]), alarms])
    return rows
