"""Encode faces: a good one with the frozen encoder, a poor one with the degraded-face branch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.encoders.source import DEFAULT_SOURCE, EncoderSource
from captionface.runtime import graphs
from captionface.runtime.weights import SFACE

if TYPE_CHECKING:
    from torch import nn

POOR = 0.2  # the estimated damage above which the branch does better than the frozen encoder, on held-out identities


@dataclass(frozen=True)
class Features:
    crops: np.ndarray  # what was encoded
    vectors: np.ndarray  # [faces, dim], of unit length
    local: np.ndarray  # [faces, regions, channels]
    damage: np.ndarray  # [faces], 0 for a good photo and towards 1 for a ruined one
    encoder: str  # its identity

    @property
    def poor(self) -> np.ndarray:
        return self.damage > POOR

    def take(self, rows: slice) -> Features:
        return Features(self.crops[rows], self.vectors[rows], self.local[rows], self.damage[rows], self.encoder)


class RoutedEncoder:
    """Each graph is loaded when the first face needs it.

    The branch is a copy of SFace, so another encoder takes every face itself. The damage is read from the pixels, and
    so is known with any encoder.
    """

    def __init__(self, branch: Path, device: str = "cpu", source: EncoderSource = DEFAULT_SOURCE) -> None:
        self.branch_file, self.source, self._device = branch, source, device
        self.routes = source is DEFAULT_SOURCE

    @cached_property
    def frozen(self) -> graphs.Graph:
        return self.source.graph(self._device)

    @cached_property
    def branch(self) -> graphs.Graph:
        return self._part_of_branch("encoder")

    @cached_property
    def damage(self) -> graphs.Graph:
        return self._part_of_branch("damage")

    @cached_property
    def default(self) -> RoutedEncoder:
        """The encoder that the shipped heads were trained on."""
        return self if self.routes else RoutedEncoder(self.branch_file, self._device)

    def encode(self, crops: np.ndarray) -> Features:
        (damage,) = self.damage(crops)
        poor = (damage > POOR) & self.routes
        if poor.all() or not poor.any():
            vectors, local = self.branch(crops) if poor.all() else self.frozen(crops)
        else:
            parts = self.frozen(crops[~poor]), self.branch(crops[poor])
            order = np.argsort(np.argsort(poor, kind="stable"))
            vectors, local = (np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True))
        return Features(crops, vectors, local, damage, self.source.identity)

    def own(self, features: Features) -> Features:
        """This encoder's features of the same faces. Every head asks for them, so none ever reads another's."""
        return features if features.encoder == self.source.identity else self.encode(features.crops)

    def frozen_vectors(self, features: Features) -> np.ndarray:
        """The frozen encoder's vectors, for a baseline. Only the faces that took the branch are encoded again."""
        vectors = features.vectors.copy()
        if self.routes and features.poor.any():
            vectors[features.poor] = self.frozen(features.crops[features.poor])[0]
        return vectors

    def _part_of_branch(self, part: str) -> graphs.Graph:
        def build() -> nn.Module:
            from captionface.encoders.branch import BothWays, DegradedFaceBranch

            branch = DegradedFaceBranch.from_file(self.branch_file)
            return BothWays(branch.encoder) if part == "encoder" else branch.damage

        depends_on = (SFACE, *graphs.sources("captionface.encoders"), self.branch_file)
        return graphs.load(graphs.Network(f"branch-{part}", build, depends_on), self._device)
