"""Error rates by CelebA's gender and age labels, at one threshold for everyone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors
from captionface.datasets.captioned import CaptionedSplit
from captionface.faces import degrade
from captionface.metrics.resampling import draws, interval
from captionface.metrics.verification import all_pairs, threshold_at_far
from captionface.text.attributes import ABSENT, PRESENT
from captionface.text.attributes import NAMES as ATTRIBUTES
from evaluation.catalogue import FACES, benchmark, table
from evaluation.cells import NAMES, Record, Rows, span
from evaluation.result_files import read

FAR = 1e-4
GROUPS = {
    "Female": ("Male", ABSENT),
    "Male": ("Male", PRESENT),
    "Young": ("Young", PRESENT),
    "Not young": ("Young", ABSENT),
}


def rates(accepted: np.ndarray, identities: np.ndarray) -> dict[str, object]:
    """False rejects and false accepts among a group's photos, from whether each pair of them was accepted."""
    members = (identities[:, None] == np.unique(identities)).astype(np.float32)
    other_photo = 1 - np.eye(len(identities), dtype=np.float32)
    hits, pairs = (members.T @ table @ members for table in (accepted * other_photo, other_photo))  # person by person
    weights = np.vstack([np.ones(len(hits)), draws(len(hits))])  # the first row is the group as it is
    impostors = 1 - np.eye(len(hits))
    rejects = 1 - weights @ hits.diagonal() / (weights @ pairs.diagonal())
    accepts = np.divide(*((weights @ (table * impostors) * weights).sum(axis=1) for table in (hits, pairs)))
    return {
        "photos": len(identities),
        "people": len(hits),
        "false_rejects": [rejects[0], *interval(rejects[1:])],
        "false_accepts": [accepts[0], *interval(accepts[1:])],
    }


@benchmark("groups", FACES, minutes=0.3)
def measure(celeba: Path) -> Iterator[Record]:
    systems, split = Systems.of(CaptionFace()), CaptionedSplit(celeba)
    labels = np.stack([photo.attributes for photo in split.photos])
    vectors = {damage: systems.embed(split.crops, split.found, degrade.named(damage)) for damage in ("clean", "16px")}
    for system in ("encoder", "none"):
        for damage, probes in vectors.items():
            sides = score_factors(vectors["clean"][system], probes[system])
            accepted = sides[0] @ sides[1].T > threshold_at_far(all_pairs(*sides, split.identities)[1], FAR)
            for group, (name, state) in GROUPS.items():
                rows = np.flatnonzero(labels[:, ATTRIBUTES.index(name)] == state)
                metrics = rates(accepted[np.ix_(rows, rows)], split.identities[rows])
                yield {"system": system, "damage": damage, "group": group, **metrics}


@table
def groups() -> Rows:
    cells: dict[tuple[str, str], list[str]] = {}
    for r in read("groups"):
        accepts = span(*(100 * rate for rate in r["false_accepts"]))
        key = NAMES[r["system"]], f"{r['group']} ({r['people']} people)"
        cells.setdefault(key, []).extend([span(*r["false_rejects"]), accepts])
    header = [f"{damage}: {rate}" for damage in ("Clean", "16 px") for rate in ("rejects, %", "accepts in 10,000")]
    return [["", "Label", *header], *([*key, *row] for key, row in cells.items())]
