"""Real-World Occluded Faces: small, sunglassed and masked probes against large, bare faces."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from captionface.benchmarks.promise import promise_records
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors
from captionface.benchmarks.verification import compared_metrics
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.rof import ENROLLED, RofPhoto
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit


def evaluate_rof(systems: Systems, sets: Mapping[str, Sequence[RofPhoto]]) -> Iterator[Result]:
    """Score every enrolled photo against every probe. A photo without a face matches nobody.

    Args:
        systems: What to compare.
        sets: What `read_rof` returned.

    Yields:
        A record of the `measure` "tar" for each kind of probe, as `damage`, and each system. Then, if there are
        thresholds, one of "promise" for the impostors within each set.

    Raises:
        ImageError: A photo cannot be read.
    """
    people = {kind: np.array([photo.identity for photo in photos]) for kind, photos in sets.items()}
    crops, embedded, missed = {}, {}, {}
    for kind, photos in sets.items():
        crops[kind], found = aligned_crops([photo.path for photo in photos])
        embedded[kind], missed[kind] = systems.embed(crops[kind], found), int((~found).sum())

    def pair(kind: str, enrolled: int, probe: int) -> list[np.ndarray]:
        return [crops[ENROLLED][enrolled], crops[kind][probe]]

    for kind in (kind for kind in sets if kind != ENROLLED):
        identities = people[ENROLLED], people[kind]
        counts = {"enrolled": len(sets[ENROLLED]), "probes": len(sets[kind]), "undetected": sum(missed.values())}
        counts |= {"undetected_enrolled": missed[ENROLLED], "undetected_probes": missed[kind]}
        for system, metrics in compared_metrics(embedded[ENROLLED], embedded[kind], identities):
            sides = score_factors(embedded[ENROLLED][system], embedded[kind][system])
            faces = partial(pair, kind) if system == systems.main else None
            curves = exhibit(Report.all_pairs, system, kind, sides, identities, faces)
            names = {"benchmark": "rof", "measure": "tar", "damage": kind, **systems.label(system)}
            yield Result(names | counts | metrics, [curves])
    if systems.thresholds:
        for kind, own in embedded.items():
            for record in promise_records(systems.thresholds, own[systems.main], people[kind], {kind: True}):
                yield Result({"benchmark": "rof", **systems.label(systems.main)} | record)
