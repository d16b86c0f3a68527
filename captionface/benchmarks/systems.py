"""The systems that a benchmark compares, each a way from aligned crops to templates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from captionface.benchmarks.templates import Templates
from captionface.console import note
from captionface.datasets.degraded import CLEAN, degraded_batches
from captionface.encoders.routing import FaceEncoder, Features, RoutedEncoder
from captionface.errors import WeightsError
from captionface.faces import degrade
from captionface.fusion.predictor import CaptionSource, Fuser
from captionface.fusion.thresholds import Thresholds

if TYPE_CHECKING:
    from captionface.pipeline import CaptionFace


CONTROLS = ("encoder", "branch", "unnormalised")  # the systems that score by the plain cosine


@dataclass(frozen=True)
class Systems:
    """A model and its controls. Those that the model lacks the parts for are left out.

    encoder       the published encoder
    branch        our encoder, without the fusion
    unnormalised  CaptionFace without a caption, scored by the plain cosine
    none          CaptionFace without a caption, as `verify` scores it: with the cohort's offsets and the screen
    calibrated    the same, for an encoder that has thresholds but no fusion

    Attributes:
        encoder, fuser, thresholds: The model's parts.
        controls: If false, only `main` and the systems with captions are computed.
    """

    encoder: FaceEncoder
    fuser: Fuser | None = None
    thresholds: Thresholds | None = None
    controls: bool = True

    @classmethod
    def of(cls, model: CaptionFace, controls: bool = True) -> Systems:
        """The systems of a model. A fusion without thresholds is scored by the plain cosine, and a note says so.

        Raises:
            WeightsError: The fusion's weights are damaged, or were trained on another encoder.
        """
        fuser = model.fuser
        try:
            return cls(model.encoder, fuser, model.thresholds, controls)
        except WeightsError as error:
            if fuser:
                note(f"scores are not normalised: {error}")
            return cls(model.encoder, fuser, None, controls)

    @property
    def main(self) -> str:
        """The system that `verify` uses for two photos without captions."""
        return "none" if self.fuser else "calibrated" if self.thresholds else "encoder"

    @property
    def normalises(self) -> bool:
        """Whether there is a cohort to take offsets from."""
        return bool(self.thresholds and self.thresholds.cohort)

    def label(self, system: str) -> dict[str, Any]:
        """What a record says of its system: the name, and whether the scores are normalised."""
        return {"system": system, "normalised": self.normalises and system not in CONTROLS}

    def embed(
        self,
        crops: np.ndarray,
        found: np.ndarray,
        degradation: degrade.Degradation = CLEAN,
        captions: Mapping[str, CaptionSource] | None = None,
        mirror: bool = False,
    ) -> dict[str, Templates]:
        """Encode each face once, for all systems.

        Args:
            crops: Aligned faces [photos, 112, 112, 3].
            found: Whether each photo has a face.
            degradation: What is done to each crop first.
            captions: For each further system of CaptionFace, its name and where its captions come from.
            mirror: Whether to average each vector with that of the mirror image, which gets the same caption.

        Returns:
            The templates of each system, with the controls first.
        """
        parts, severities = defaultdict(list), []
        for rows, batch in degraded_batches(crops, degradation):
            sides = [self.encoder.encode(side) for side in ([batch, batch[:, :, ::-1]] if mirror else [batch])]
            severities.append(sides[0].severity)
            for name, vectors in self._vectors(sides, rows, captions or {}):
                total = np.sum(vectors, axis=0)
                parts[name].append(total / np.linalg.norm(total, axis=1, keepdims=True) if mirror else total)
        embedded = {}
        for name, batches in parts.items():
            joined, thresholds = np.concatenate(batches), None if name in CONTROLS else self.thresholds
            assessment = thresholds.assess(joined, np.concatenate(severities)) if thresholds else None
            embedded[name] = Templates(joined, np.asarray(found), assessment)
        return embedded

    def _vectors(
        self, sides: Sequence[Features], rows: slice, captions: Mapping[str, CaptionSource]
    ) -> Iterator[tuple[str, list[np.ndarray]]]:
        own = [side.vectors for side in sides]
        if self.controls or self.main == "encoder":
            yield "encoder", [self.encoder.frozen_vectors(side) for side in sides]
        if self.controls and isinstance(self.encoder, RoutedEncoder):
            yield "branch", own
        if not self.fuser:
            if self.thresholds:
                yield "calibrated", own
            return
        fused = [self.fuser.fuse(side) for side in sides]
        if self.controls and self.normalises:
            yield "unnormalised", fused
        yield "none", fused
        for name, source in captions.items():
            texts = source(sides[0]) if callable(source) else source[rows]
            yield name, [self.fuser.fuse(side, texts) for side in sides]
