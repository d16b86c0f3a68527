"""Verification on all pairs of the captioned test split."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors
from captionface.benchmarks.verification import compared_metrics
from captionface.datasets.captioned import CaptionedSplit
from captionface.faces import degrade
from captionface.fusion.predictor import CaptionSource
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit


def evaluate_captioned(
    systems: Systems, split: CaptionedSplit, conditions: Sequence[str], captions: Mapping[str, CaptionSource]
) -> Iterator[Result]:
    """Score every clean face, without a caption, against every other face as the probe.

    Args:
        systems: What to compare.
        split: The photos. One without a face matches nobody.
        conditions: The names of what is done to the probes.
        captions: The probes' captions, for each further system.

    Yields:
        A record for each degradation and system.

    Raises:
        UsageError: A degradation is unknown.
    """
    degradations = {name: degrade.named(name) for name in conditions}
    clean = systems.embed(split.crops, split.found, captions=captions if "clean" in degradations else None)
    references = {system: templates for system, templates in clean.items() if system not in captions}
    for condition, degradation in degradations.items():
        probes = clean if condition == "clean" else systems.embed(split.crops, split.found, degradation, captions)
        for system, metrics in compared_metrics(references, probes, split.identities):
            sides = score_factors(references["none" if system in captions else system], probes[system])
            faces = partial(split.pair, degradation) if system == systems.main else None
            curves = exhibit(Report.all_pairs, system, condition, sides, split.identities, faces)
            names = {"benchmark": split.name, "damage": condition, **systems.label(system)}
            yield Result(names | {"undetected": int((~split.found).sum())} | metrics, [curves])
