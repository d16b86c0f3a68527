"""Encode faces. The poorer a face is, the more of its features come from the degraded-face branch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from captionface.console import note
from captionface.encoders.severity import SEVERITY_WEIGHTS, estimate_severity
from captionface.encoders.source import DEFAULT_SOURCE, PUBLISHED_SOURCE, EncoderSource, branch_graph
from captionface.errors import WeightsError
from captionface.io.files import digest
from captionface.runtime import graphs

POOR = 0.2  # the severity above which a face goes through the branch too
SHARES = {POOR: 0.4, 0.5: 1.0}  # the branch's share of the features, by severity; chosen on held-out identities


@dataclass(frozen=True)
class Features:
    """What an encoder made of some faces."""

    crops: np.ndarray  # what was encoded
    vectors: np.ndarray  # [faces, dim], of unit length
    local: np.ndarray  # [faces, regions, channels]
    severity: np.ndarray  # [faces], 0 for a good photo and towards 1 for a ruined one
    encoder: str  # its identity

    @property
    def poor(self) -> np.ndarray:
        """For each face, whether the default encoder sends it through the branch."""
        return self.severity > POOR

    def take(self, rows: slice) -> Features:
        """The features of some of the faces."""
        return Features(self.crops[rows], self.vectors[rows], self.local[rows], self.severity[rows], self.encoder)


def branch_share(severity: np.ndarray) -> np.ndarray:
    """For each severity, the share of a face's features that comes from the branch."""
    return np.interp(severity, list(SHARES), list(SHARES.values()), left=0).astype(np.float32)


class FaceEncoder:
    """An encoder that runs by itself. Each graph is loaded when the first face needs it.

    Args:
        branch: The weights of the degraded-face branch, for `default`.
        device: As `graphs.load` takes it.
        source: The encoder. Whichever it is, the default one estimates the severity.
    """

    def __init__(self, branch: Path, device: str = "cpu", source: EncoderSource = DEFAULT_SOURCE) -> None:
        self.branch_file, self.source, self._device = branch, source, device

    @cached_property
    def frozen(self) -> graphs.Graph:
        """The encoder without the branch: crops -> vectors and local maps."""
        return self.source.graph(self._device)

    @cached_property
    def baseline(self) -> graphs.Graph:
        """The encoder as it was published, without our training."""
        return self.frozen

    @cached_property
    def default(self) -> RoutedEncoder:
        """The encoder that the shipped heads were trained on."""
        return RoutedEncoder(self.branch_file, self._device)

    @cached_property
    def key(self) -> str:
        """The same for two encoders only if they give the same vectors and maps."""
        return self.source.key

    def encode(self, crops: np.ndarray) -> Features:
        """Encode aligned uint8 RGB faces [faces, 112, 112, 3]."""
        vectors, local = self.frozen(crops)
        return Features(crops, vectors, local, estimate_severity(self.default.frozen(crops)[1]), self.source.identity)

    def ensure_features(self, features: Features) -> Features:
        """Return features from this encoder, encoding the crops again if another one made them."""
        return features if features.encoder == self.source.identity else self.encode(features.crops)

    def frozen_vectors(self, features: Features) -> np.ndarray:
        """The baseline's vectors for the same faces."""
        return features.vectors

    def branch_shares(self, features: Features) -> np.ndarray:
        """Return the share [faces] of each face's features that came from the branch."""
        return np.zeros(len(features.crops))

    def check_fusion(self, settings: dict[str, Any], path: Path) -> None:
        """Raise WeightsError if the fusion with these settings, read from `path`, was trained on other features."""
        self.source.check(settings, path)


class RoutedEncoder(FaceEncoder):
    """Our SFace with its degraded-face branch, which is a copy of SFace and so suits no other encoder."""

    @cached_property
    def branch(self) -> graphs.Graph:
        """The branch by itself: crops -> vectors and local maps."""
        return branch_graph(self.branch_file, self._device)

    @cached_property
    def baseline(self) -> graphs.Graph:
        return PUBLISHED_SOURCE.graph(self._device)

    @cached_property
    def default(self) -> RoutedEncoder:
        return self

    @cached_property
    def key(self) -> str:
        return digest(self.source.key, self.branch_file, SEVERITY_WEIGHTS, SHARES)

    def encode(self, crops: np.ndarray) -> Features:
        vectors, local = self.frozen(crops)
        severity = estimate_severity(local)
        if (poor := severity > POOR).any():
            share, (own_vectors, own_local) = branch_share(severity[poor])[:, None], self.branch(crops[poor])
            blend = vectors[poor] + share * (own_vectors - vectors[poor])
            vectors[poor] = blend / np.linalg.norm(blend, axis=1, keepdims=True)
            local[poor] += share[..., None] * (own_local - local[poor])
        return Features(crops, vectors, local, severity, self.source.identity)

    def frozen_vectors(self, features: Features) -> np.ndarray:
        return self.baseline(features.crops)[0]

    def branch_shares(self, features: Features) -> np.ndarray:
        return branch_share(features.severity)

    def check_fusion(self, settings: dict[str, Any], path: Path) -> None:
        super().check_fusion(settings, path)
        if "features" not in settings:
            note(f"{path}: was trained on the features of release 0.1.0; train on from it with start_from={path}")
        elif settings["features"] != self.key:
            raise WeightsError(f"{path}: was trained with another degraded-face branch than {self.branch_file}")


def load_encoder(branch: Path, device: str, source: EncoderSource) -> FaceEncoder:
    """Return the encoder of a source, with the branch if it is the default one. The arguments are `FaceEncoder`'s."""
    return (RoutedEncoder if source is DEFAULT_SOURCE else FaceEncoder)(branch, device, source)
