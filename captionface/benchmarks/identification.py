"""Identification on all of CelebA's test photos: one photo of each person is enrolled, and the others are probes."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import Templates, score_factors
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.caption_pool import CaptionPool
from captionface.datasets.celeba import read_celeba
from captionface.datasets.degraded import CLEAN
from captionface.datasets.photos import captioned
from captionface.errors import DataError
from captionface.faces import degrade
from captionface.fusion.predictor import CaptionSource
from captionface.fusion.thresholds import QUALITIES
from captionface.metrics.identification import identification_metrics
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.portrait.evaluate import photo_estimates
from captionface.tasks.portrait.predictor import PortraitEstimator
from captionface.text.description import Description, precedence

FPIR = 0.01
SIZES = (100, 1000, 8000)  # of the galleries that impostors are tried on

Embedded = dict[str, Templates]


class Identification:
    """Identification among CelebA's test people.

    A photo without a face, or with one that the screen refuses, matches nobody.

    Args:
        systems: What to compare. Without thresholds, the metrics at those of `search` are left out.
        estimator: Gives the attributes that a description is held against.
        root: CelebA's folder.

    Raises:
        DataError: CelebA is damaged, or its test split is too small.
    """

    def __init__(self, systems: Systems, estimator: PortraitEstimator, root: Path) -> None:
        self._systems = systems
        photos = read_celeba(root)["test"]
        captioned(photos, root)
        self._crops, self._found = aligned_crops([photo.path for photo in photos])
        pool = CaptionPool(photos, descriptions=False)
        self._captions = [pool.texts[own[0]] if own else None for own in pool.choices]
        _, self._enrolled, self._people = np.unique(
            [p.identity for p in photos], return_index=True, return_inverse=True
        )
        self._probes = np.setdiff1d(np.arange(len(photos)), self._enrolled)
        if len(self._enrolled) < 2 or not len(self._probes):
            raise DataError(f"{root}: the test split needs two people, and a second photo of one of them")
        self._estimates = photo_estimates(estimator, [photos[row].path for row in self._enrolled])[0]

    def records(self, conditions: Sequence[str]) -> Iterator[Result]:
        """Yield a record for each degradation of the probes and each system. Raises UsageError for an unknown one."""
        degradations = {name: degrade.named(name) for name in conditions}
        captions: dict[str, CaptionSource] = {"given": self._captions}
        embed = partial(self._systems.embed, self._crops, self._found, captions=captions)
        clean = embed(CLEAN)
        for condition, degradation in degradations.items():
            probes = clean if condition == "clean" else embed(degradation)
            for system in probes:
                names = {"benchmark": "identification", "damage": condition, **self._systems.label(system)}
                metrics = self._metrics(clean, probes, system, self._estimates)
                record = names | {"undetected": int((~self._found).sum())} | metrics
                yield Result(record, [exhibit(self._illustrate, clean, probes, system, condition)])

    def _illustrate(self, report: Report, clean: Embedded, probes: Embedded, system: str, condition: str) -> None:
        scores = self._scores(clean, probes, system, self._probes, self._enrolled)[0]
        same = self._people[self._probes, None] == np.arange(len(self._enrolled))
        report.scores(system, condition, scores[same], scores[~same], 1e-4)

        def faces(pair: int) -> list[np.ndarray]:
            probe, enrolled = self._probes[pair // scores.shape[1]], self._enrolled[pair % scores.shape[1]]
            return [
                self._crops[enrolled],
                *degrade.degrade_rows(self._crops[[probe]], [probe], degrade.named(condition), 0),
            ]

        if system == self._systems.main:
            report.pair_errors(system, condition, scores.ravel(), same.ravel(), faces)

    def _scores(
        self, clean: Embedded, probes: Embedded, system: str, rows: np.ndarray, gallery: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores [rows, gallery], and which pass the thresholds of a search. None does for a system without any."""
        queries, enrolled = probes[system].take(rows), clean[system.replace("given", "none")].take(gallery)
        left, right = score_factors(queries, enrolled)
        scores, thresholds = left @ right.T, self._systems.thresholds
        if not (thresholds and queries.assessment and enrolled.assessment):
            return scores, np.zeros(scores.shape, bool)
        tables = [thresholds.in_gallery(FPIR, len(gallery), q, system == "given") for q in range(len(QUALITIES))]
        limits = np.array(tables, np.float32)[:, enrolled.assessment.qualities, 0][queries.assessment.qualities]
        return scores, scores > limits  # the offsets are in the scores

    def _metrics(self, clean: Embedded, probes: Embedded, system: str, attributes: np.ndarray) -> dict[str, Any]:
        rows, mates = self._probes, self._people[self._probes]
        scores, match = self._scores(clean, probes, system, rows, self._enrolled)
        fits = np.zeros_like(match)
        for i, row in enumerate(rows if system == "given" else ()):
            if description := Description.read(self._captions[row] or ""):
                fits[i], barred = description.fits(attributes), ~description.allows(attributes)
                scores[i, barred], match[i, barred] = -np.inf, False
        metrics = identification_metrics(scores, precedence(scores, match, fits), mates, FPIR)
        if not probes[system].assessment:
            return metrics
        mated = match[np.arange(len(rows)), mates]
        metrics["at_threshold"] = {"tpir": float(mated.mean()), "fpir": float(np.mean(match.sum(axis=1) > mated))}
        if system == self._systems.main:
            metrics["fpir_by_size"] = self._fpir_by_size(clean, probes)
        return metrics

    def _fpir_by_size(self, clean: Embedded, probes: Embedded) -> dict[int, float]:
        """The share of half the people's photos that match anything in galleries of the other half's."""
        inside, outside = (np.flatnonzero(self._people % 2 == half) for half in (0, 1))
        inside = np.random.default_rng(0).permutation(inside)
        shares = {}
        for size in (size for size in SIZES if size <= len(inside)):
            galleries = inside[: len(inside) // size * size].reshape(-1, size)
            searches = (self._scores(clean, probes, self._systems.main, outside, gallery) for gallery in galleries)
            shares[size] = float(np.mean([match.any(axis=1) for _, match in searches]))
        return shares
