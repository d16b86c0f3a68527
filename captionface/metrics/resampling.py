"""95% intervals from resampling identities, since one person's photos are not independent."""

import numpy as np

ROUNDS = 500


def draws(people: int) -> np.ndarray:
    """Return how often each bootstrap round draws each person [rounds, people]. Seeded, so systems can be paired."""
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), ROUNDS)


def interval(metrics: np.ndarray) -> tuple[float, float]:
    """Return the central 95% of a metric's values over the bootstrap rounds."""
    low, high = np.quantile(metrics, [0.025, 0.975])
    return float(low), float(high)


def mean_interval(values: np.ndarray, identities: np.ndarray) -> tuple[float, float]:
    """Return the 95% interval of the mean of `values`, from resampling their `identities`."""
    _, people, sizes = np.unique(identities, return_inverse=True, return_counts=True)
    drawn = draws(len(sizes))
    return interval(drawn @ np.bincount(people, values) / (drawn @ sizes))
