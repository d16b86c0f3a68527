"""Encode faces: a good one with the frozen encoder, a poor one with the degraded-face branch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.runtime import graphs
from captionface.runtime.weights import SFACE

if TYPE_CHECKING:
    from torch import nn

POOR = 0.2  # the estimated damage above which the branch does better than the frozen encoder, on held-out identities


@dataclass(frozen=True)
class Features:
    vectors: np.ndarray  # [faces, dim], of unit length
    local: np.ndarray  # [faces, regions, channels]
    damage: np.ndarray  # [faces], 0 for a good photo and towards 1 for a ruined one

    @property
    def poor(self) -> np.ndarray:
        """Which faces went through the branch."""
        return self.damage > POOR


def _build_frozen() -> nn.Module:
    from captionface.encoders.sface import SFace

    return SFace.pretrained()


FROZEN = graphs.Network("sface", _build_frozen, (SFACE, *graphs.sources(__file__)))


class RoutedEncoder:
    """Each graph is loaded when the first face needs it."""

    def __init__(self, branch: Path, device: str = "cpu") -> None:
        self.branch_file, self._device = branch, device

    @cached_property
    def frozen(self) -> graphs.Graph:
        return graphs.load(FROZEN, self._device)

    @cached_property
    def branch(self) -> graphs.Graph:
        return self._part_of_branch("encoder")

    @cached_property
    def damage(self) -> graphs.Graph:
        return self._part_of_branch("damage")

    def encode(self, crops: np.ndarray) -> Features:
        (damage,) = self.damage(crops)
        poor = damage > POOR
        parts = [self.frozen(crops[~poor])] if not poor.all() else []
        parts += [self.branch(crops[poor])] if poor.any() else []
        order = np.argsort(np.argsort(poor, kind="stable"))
        vectors, local = (np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True))
        return Features(vectors, local, damage)

    def frozen_vectors(self, crops: np.ndarray, features: Features) -> np.ndarray:
        """The frozen encoder's vectors, for a baseline. Only the faces that took the branch are encoded again."""
        vectors = features.vectors.copy()
        if features.poor.any():
            vectors[features.poor] = self.frozen(crops[features.poor])[0]
        return vectors

    def _part_of_branch(self, part: str) -> graphs.Graph:
        def build() -> nn.Module:
            from captionface.encoders.branch import BothWays, DegradedFaceBranch

            branch = DegradedFaceBranch.from_file(self.branch_file)
            return BothWays(branch.encoder) if part == "encoder" else branch.damage

        return graphs.load(
            graphs.Network(f"branch-{part}", build, (*FROZEN.depends_on, self.branch_file)), self._device
        )
