"""Identification on all of CelebA's test photos: one photo of each person is enrolled, and the others are probes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from captionface.auxiliary.attributes import AttributeEstimator
from captionface.benchmarks.systems import damaged_batches
from captionface.data.cache import aligned_crops
from captionface.data.caption_pool import CaptionPool
from captionface.data.celeba import read_celeba
from captionface.data.photos import captioned
from captionface.encoders.routing import RoutedEncoder
from captionface.errors import DataError
from captionface.faces import degrade
from captionface.fuser import Fuser
from captionface.metrics.identification import identification_figures
from captionface.model.thresholds import QUALITIES, Thresholds, quality_of
from captionface.reports.report import Report
from captionface.text.description import Description, precedence

FPIR = 0.01
SIZES = (100, 1000, 8000)  # of the galleries that strangers are tried on


@dataclass(frozen=True)
class Encoded:
    vectors: dict[str, np.ndarray]  # by system; zeros for a photo without a face, which then matches nobody
    qualities: np.ndarray
    attributes: np.ndarray


class Identification:
    def __init__(
        self, encoder: RoutedEncoder, fuser: Fuser, estimator: AttributeEstimator, thresholds: Thresholds, root: Path
    ) -> None:
        self._encoder, self._fuser, self._estimator, self._thresholds = encoder, fuser, estimator, thresholds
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

    def records(self, damages: Sequence[str], report: Report | None = None) -> Iterator[dict[str, Any]]:
        harms = {name: degrade.named(name) for name in damages}
        clean = self._encode(degrade.named("clean"), attributes=True)
        for damage, harm in harms.items():
            probes = clean if damage == "clean" else self._encode(harm, attributes=False)
            for system in probes.vectors:
                if report:
                    self._illustrate(report, clean, probes, system, damage)
                names = {"benchmark": "identification", "damage": damage, "system": system}
                yield names | {"undetected": int((~self._found).sum())} | self._figures(clean, probes, system)

    def _illustrate(self, report: Report, clean: Encoded, probes: Encoded, system: str, damage: str) -> None:
        scores = self._scores(clean, probes, system, self._probes, self._enrolled)[0]
        same = self._people[self._probes, None] == np.arange(len(self._enrolled))
        report.scores(system, damage, scores[same], scores[~same], 1e-4)

        def faces(pair: int) -> list[np.ndarray]:
            probe, enrolled = self._probes[pair // scores.shape[1]], self._enrolled[pair % scores.shape[1]]
            return [
                self._crops[enrolled],
                *degrade.damage_rows(self._crops[[probe]], [probe], degrade.named(damage), 0),
            ]

        if system == "none":
            report.pair_errors(system, damage, scores.ravel(), same.ravel(), faces)

    def _encode(self, harm: degrade.Damage, attributes: bool) -> Encoded:
        parts, estimates = [], [np.zeros((0, 40))]
        for rows, batch in damaged_batches(self._crops, harm):
            features = self._encoder.encode(batch)
            fused = (self._fuser.fuse(features, texts) for texts in (None, self._captions[rows]))
            parts.append([features.damage, self._encoder.frozen_vectors(features), *fused])
            estimates += [self._estimator.estimate(features)] if attributes else []
        damage, *vectors = map(np.concatenate, zip(*parts, strict=True))
        by_system = {s: v * self._found[:, None] for s, v in zip(("encoder", "none", "given"), vectors, strict=True)}
        return Encoded(by_system, quality_of(damage), np.concatenate(estimates))

    def _scores(
        self, clean: Encoded, probes: Encoded, system: str, rows: np.ndarray, gallery: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores [rows, gallery], and which of them pass the thresholds of a search."""
        scores = probes.vectors[system][rows] @ clean.vectors[system.replace("given", "none")][gallery].T
        tables = [self._thresholds.in_gallery(FPIR, len(gallery), q, system == "given") for q in range(len(QUALITIES))]
        return scores, scores > np.array(tables, np.float32)[:, clean.qualities[gallery], 0][probes.qualities[rows]]

    def _figures(self, clean: Encoded, probes: Encoded, system: str) -> dict[str, Any]:
        rows, mates = self._probes, self._people[self._probes]
        scores, match = self._scores(clean, probes, system, rows, self._enrolled)
        if system == "encoder":  # which has no thresholds
            return identification_figures(scores, scores, mates, FPIR)
        fits, attributes = np.zeros_like(match), clean.attributes[self._enrolled]
        for i, row in enumerate(rows if system == "given" else ()):
            if description := Description.read(self._captions[row] or ""):
                fits[i], barred = description.fits(attributes), ~description.allows(attributes)
                scores[i, barred], match[i, barred] = -np.inf, False
        figures = identification_figures(scores, precedence(scores, match, fits), mates, FPIR)
        mated = match[np.arange(len(rows)), mates]
        figures["at_threshold"] = {"tpir": float(mated.mean()), "fpir": float(np.mean(match.sum(axis=1) > mated))}
        if system == "none":
            figures["fpir_by_size"] = self._strangers(clean, probes)
        return figures

    def _strangers(self, clean: Encoded, probes: Encoded) -> dict[int, float]:
        """The share of half the people's photos that match anything in galleries of the other half's."""
        inside, outside = (np.flatnonzero(self._people % 2 == half) for half in (0, 1))
        inside = np.random.default_rng(0).permutation(inside)
        shares = {}
        for size in (size for size in SIZES if size <= len(inside)):
            galleries = inside[: len(inside) // size * size].reshape(-1, size)
            matched = [self._scores(clean, probes, "none", outside, gallery)[1].any(axis=1) for gallery in galleries]
            shares[size] = float(np.mean(matched))
        return shares
