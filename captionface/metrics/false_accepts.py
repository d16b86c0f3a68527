"""The false accept rate of verdicts that are already made."""

from dataclasses import dataclass

import numpy as np

from captionface.metrics.resampling import draws, interval


@dataclass(frozen=True)
class FalseAccepts:
    """Counts of impostor pairs, each taken once."""

    accepted: int
    pairs: int
    interval: tuple[float, float] | None  # of their ratio, from resampling identities; None without a pair


def false_accept_rate(matches: np.ndarray, identities: np.ndarray) -> FalseAccepts:
    """Count the pairs of different people that match.

    Args:
        matches: The verdicts [photos, photos]. Only those above the diagonal are read.
        identities: Who each photo shows.

    Returns:
        The counts. Resampling cannot make a false accept, so the interval of none is from zero to zero.
    """
    _, people, sizes = np.unique(identities, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return FalseAccepts(0, 0, None)
    first, second = people[np.array(np.nonzero(np.triu(matches, 1)))]
    first, second = first[first != second], second[first != second]

    def pairs(drawn: np.ndarray) -> int:
        return int((drawn @ sizes) ** 2 - ((drawn * sizes) ** 2).sum()) // 2

    rates = [drawn[first] @ drawn[second] / total for drawn in draws(len(sizes)) if (total := pairs(drawn))]
    return FalseAccepts(len(first), pairs(np.ones_like(sizes)), interval(np.array(rates)))
