"""How many of the first ten hits among FairFace's `val` are right, for the labelled queries on age and gender."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.datasets.fairface import FairFacePhoto, read_fairface
from captionface.tasks.portrait.evaluate import photo_estimates
from captionface.text.description import Description
from evaluation.catalogue import ENCODER, benchmark, summary, table
from evaluation.cells import Record, Rows, one_of, percent
from evaluation.result_files import read
from evaluation.shipped.queries import PARTS, ages_by_label, atoms, formula, labelled

HITS = 10
SYSTEMS = {"estimator": "`search --text`", "random": "Random faces"}


def right_faces(reading: str, photos: list[FairFacePhoto]) -> np.ndarray:
    """Tell which photos a label accepts: its ages and their age group share half of the narrower of the two."""
    accepted = {male: ages_by_label(formula(reading), {"Male": male}) for male in (False, True)}

    def is_right(photo: FairFacePhoto) -> bool:
        ages = accepted[photo.gender == "male"]
        group = ages[photo.age : photo.oldest + 1]
        return bool(group.any() and 2 * group.sum() >= min(len(group), ages.sum()))

    return np.array(list(map(is_right, photos)))


@benchmark("descriptions", (*ENCODER, "portrait"), minutes=1)
def measure(fairface: Path) -> Iterator[Record]:
    """Yield a record for each of SYSTEMS. A hit that is missing counts as wrong."""
    model, photos = CaptionFace(), read_fairface(fairface)["test"]
    estimates, found = photo_estimates(model.appearance.estimator, [photo.path for photo in photos])
    right = {
        record["query"]: right_faces(record["reading"], photos)
        for part in PARTS
        for record in labelled(part)
        if not record["ignored"] and atoms(formula(record["reading"])) <= {"Male"}
    }

    def precision(query: str, system: str) -> float:
        if system == "random":
            return float(right[query].mean())
        description = Description.read(query)
        return float(right[query][description.best(estimates, HITS, found)[0]].sum() / HITS) if description else 0.0

    for system in SYSTEMS:
        by_query = {query: precision(query, system) for query in right}
        mean = float(np.mean(list(by_query.values())))
        yield {"system": system, "faces": len(photos), "precision_at_10": mean, "by_query": by_query}


@summary("search", rank=23)
def descriptions_summary() -> Rows:
    """Return the precision beside that of random faces."""
    ours, random = (one_of(read("descriptions"), system=system)["precision_at_10"] for system in SYSTEMS)
    return [["[A hit has the age and gender asked for](#age-and-gender)", percent(ours), f"{percent(random)} (random)"]]


@table
def descriptions() -> Rows:
    """Return a row for each system."""
    first, _ = records = read("descriptions")
    header = [f"{len(first['by_query'])} queries", "Precision at 10"]
    return [header, *([SYSTEMS[r["system"]], percent(r["precision_at_10"])] for r in records)]
