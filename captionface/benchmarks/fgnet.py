"""FG-NET: all pairs across ages, the promise for children, and what that costs them in genuine matches."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from captionface.benchmarks.promise import FAR, matches_among, promise_records
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors
from captionface.benchmarks.verification import compared_metrics
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.fgnet import AgedPhoto
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit

TAR_AT = 1e-3
OLDEST_INFANT, OLDEST_CHILD, YOUNGEST_ADULT = 2, 12, 18
YEARS_APART = 3


def evaluate_fgnet(systems: Systems, photos: Sequence[AgedPhoto]) -> Iterator[Result]:
    """Score every photo against every other. A photo without a face matches nobody.

    Yields:
        A record of the `measure` "tar" for each system. Then, if there are thresholds, records of "promise" and of
        "genuine_matches" for each age group.

    Raises:
        ImageError: A photo cannot be read.
        UsageError: There is no genuine or no impostor pair.
    """
    identities, ages = np.array([photo.identity for photo in photos]), np.array([photo.age for photo in photos])
    crops, found = aligned_crops([photo.path for photo in photos])
    embedded, counts = systems.embed(crops, found), {"photos": len(photos), "undetected": int((~found).sum())}
    for system, metrics in compared_metrics(embedded, embedded, identities, TAR_AT):
        faces = (lambda a, b: [crops[a], crops[b]]) if system == systems.main else None
        sides = score_factors(embedded[system], embedded[system])
        curves = exhibit(Report.all_pairs, system, "all ages", sides, identities, faces, TAR_AT)
        yield Result({"benchmark": "fgnet", "measure": "tar", **systems.label(system), **counts, **metrics}, [curves])
    if not systems.thresholds:
        return
    names, own = {"benchmark": "fgnet", **systems.label(systems.main)}, embedded[systems.main]
    children, adults = ages <= OLDEST_CHILD, ages >= YOUNGEST_ADULT
    groups: dict[str, np.ndarray | bool] = {"all": True, "children": children, "adults": adults}
    yield from (Result(names | record) for record in promise_records(systems.thresholds, own, identities, groups))
    matches = matches_among(systems.thresholds, own)
    older_children = f"children over {OLDEST_INFANT}", children & (ages > OLDEST_INFANT)
    for group, members in (("children", children), older_children, ("adults", adults)):
        metrics = genuine_matches(matches[np.ix_(members, members)], identities[members], ages[members])
        yield Result(names | {"measure": "genuine_matches", "group": group, "far": FAR} | metrics)


def genuine_matches(matches: np.ndarray, identities: np.ndarray, ages: np.ndarray) -> dict[str, Any]:
    """The share of one person's pairs at most YEARS_APART that match, from the verdicts [photos, photos].

    Returns:
        The count of such pairs, the share and its interval. The last two are None if there is no pair.
    """
    near = (identities[:, None] == identities) & (abs(ages[:, None] - ages) <= YEARS_APART)
    first, second = np.nonzero(np.triu(near, 1))
    hits = matches[first, second]
    return {
        "years_apart": YEARS_APART,
        "genuine_pairs": len(hits),
        "matched": float(hits.mean()) if len(hits) else None,
        "interval": mean_interval(hits, identities[first]) if len(hits) else None,
    }
