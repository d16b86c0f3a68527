"""The promise: how many times the promised share of impostors match at the thresholds of `verify`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from captionface.benchmarks.templates import Templates, verdicts
from captionface.fusion.thresholds import Thresholds
from captionface.metrics.false_accepts import false_accept_rate

FAR = 1e-4
ROWS_AT_ONCE = 512


def matches_among(thresholds: Thresholds, faces: Templates) -> np.ndarray:
    """Whether each two photos of a set match at the promised rate [photos, photos]."""
    parts = np.array_split(np.arange(len(faces.found)), 1 + len(faces.found) // ROWS_AT_ONCE)
    return np.concatenate([verdicts(thresholds, faces.take(rows), faces, FAR) for rows in parts])


def promise_records(
    thresholds: Thresholds, faces: Templates, identities: np.ndarray, groups: Mapping[str, np.ndarray | bool]
) -> Iterator[dict[str, Any]]:
    """Count the false accepts among all pairs of impostors within each group.

    A photo without a face gets no verdict, so its pairs are not counted. A refused face gets "no match", so they are.

    Args:
        thresholds: Those that assessed the faces.
        faces: The templates of all photos.
        identities: Who each photo shows.
        groups: By name, whether each photo is in the group, or True for all.

    Yields:
        A record for each group. Its `times` and `interval` are None if the group has no two impostors with a face.
    """
    matches = matches_among(thresholds, faces)
    for group, members in groups.items():
        photos = int(np.broadcast_to(members, faces.found.shape).sum())
        rows = np.flatnonzero(faces.found & members)
        counted = false_accept_rate(matches[np.ix_(rows, rows)], identities[rows])
        yield {
            "measure": "promise",
            "group": group,
            "far": FAR,
            "photos": photos,
            "undetected": photos - len(rows),
            "refused": float(faces.refused[rows].mean()) if len(rows) else None,
            "impostor_pairs": counted.pairs,
            "false_accepts": counted.accepted,
            "times": counted.accepted / counted.pairs / FAR if counted.pairs else None,
            "interval": counted.interval and [end / FAR for end in counted.interval],
        }
