"""python evaluation/groups.py CELEBA: error rates by CelebA's gender and age labels, at one threshold for everyone."""

import json
import sys
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors
from captionface.datasets.captioned import CaptionedSplit
from captionface.faces import degrade
from captionface.metrics.resampling import draws, interval
from captionface.metrics.verification import all_pairs, threshold_at_far
from captionface.text.attributes import ABSENT, NAMES, PRESENT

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


if __name__ == "__main__":
    systems, split = Systems.of(CaptionFace()), CaptionedSplit(Path(sys.argv[1]))
    labels = np.stack([photo.attributes for photo in split.photos])
    vectors = {damage: systems.embed(split.crops, split.found, degrade.named(damage)) for damage in ("clean", "16px")}
    for system in ("encoder", "none"):
        for damage, probes in vectors.items():
            sides = score_factors(vectors["clean"][system], probes[system])
            accepted = sides[0] @ sides[1].T > threshold_at_far(all_pairs(*sides, split.identities)[1], FAR)
            for group, (name, state) in GROUPS.items():
                rows = np.flatnonzero(labels[:, NAMES.index(name)] == state)
                figures = rates(accepted[np.ix_(rows, rows)], split.identities[rows])
                print(json.dumps({"system": system, "damage": damage, "group": group, **figures}))
