"""How well a grouping of faces agrees with their identities."""

from typing import Any

import numpy as np


def grouping_metrics(groups: np.ndarray, identities: np.ndarray) -> dict[str, float]:
    """Compare two labellings of the same faces.

    Args:
        groups: Each face's group. A negative one means that the face is alone.
        identities: Each face's person.

    Returns:
        `precision`, `recall` and `f` over pairs of faces, which large groups dominate; the same as `bcubed_*`, which
        are means over faces; `with_stranger`, the share of faces whose group holds another person; and `in_threes`,
        the share whose group holds another person and at least three faces.
    """

    def sizes(*labels: np.ndarray) -> np.ndarray:
        columns = np.column_stack([np.unique(label, return_inverse=True)[1] for label in labels])
        _, inverse, counts = np.unique(columns, axis=0, return_inverse=True, return_counts=True)
        return counts[inverse.ravel()]

    groups = np.where(groups < 0, -1 - np.arange(len(groups)), groups)
    group, person, both = sizes(groups), sizes(identities), sizes(groups, identities)
    pairwise = [(both - 1).sum() / total if (total := (size - 1).sum()) else 1 for size in (group, person)]
    metrics: dict[str, Any] = {
        "with_stranger": np.mean(both < group),
        "in_threes": np.mean((both < group) & (group > 2)),
    }
    for prefix, (precision, recall) in (("", pairwise), ("bcubed_", (np.mean(both / group), np.mean(both / person)))):
        f = 2 * precision * recall / max(precision + recall, 1e-9)
        metrics |= {f"{prefix}precision": precision, f"{prefix}recall": recall, f"{prefix}f": f}
    return {name: float(value) for name, value in metrics.items()}
