"""Run the trained CaptionFace network on encoded faces and their captions."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.encoders.auxiliary import AuxiliaryEncoder
from captionface.encoders.routing import FaceEncoder, Features
from captionface.errors import WeightsError
from captionface.runtime import checkpoint, graphs
from captionface.runtime.trained import Folder
from captionface.tasks.appearance.tokens import auxiliary_encoder
from captionface.text import encoder as text_encoder
from captionface.text.encoder import TextEncoder

if TYPE_CHECKING:
    from captionface.fusion.network import CaptionFaceNetwork

BRANCH_OF_0_1_0 = "4ef4d86f0d5160bc6c937245c93605864cb031dfd838429aab93f1e62403f586"  # its SHA-256
CaptionSource = Sequence[str | None] | Callable[[Features], Sequence[str]]  # one for each face, or a captioner


class Fuser:
    """A trained CaptionFace network, with the text and auxiliary encoders that it was trained with.

    Args:
        path: Its weights.
        encoder: The face encoder.
        device: As `graphs.load` takes it.
        weights: A folder whose auxiliary encoders replace the shipped ones.

    Raises:
        WeightsError: The file is damaged, or was trained on another encoder. Other text or auxiliary encoders are
            refused when they are first needed.
    """

    def __init__(self, path: Path, encoder: FaceEncoder, device: str = "cpu", weights: Folder = None) -> None:
        self._settings = checkpoint.read_settings(path, "captionface")
        encoder.check_fusion(self._settings, path)
        self.path, self._encoder, self._device, self._weights = path, encoder, device, weights

    @cached_property
    def network(self) -> CaptionFaceNetwork:
        """The PyTorch module, for callers that need gradients."""
        from captionface.fusion.network import CaptionFaceNetwork

        return CaptionFaceNetwork.from_file(self.path)

    @cached_property
    def _graph(self) -> graphs.Graph:
        depends_on = (self.path, *graphs.sources("captionface.fusion.network"))
        return graphs.load(graphs.Network("captionface", lambda: self.network, depends_on), self._device)

    @cached_property
    def text(self) -> TextEncoder:
        """The text encoder. Raises WeightsError if its weights are not those of training."""
        record = self._settings.get("text", {"name": text_encoder.DEFAULT, "identity": text_encoder.DEFAULT})
        if record["identity"] is None:  # tuned, and so part of these weights
            return TextEncoder(self._device, self.network.language)
        encoder = TextEncoder.named(record["name"], self._device)
        if encoder.identity != record["identity"]:
            raise WeightsError(f"{self.path}: was trained with other weights of the text encoder {record['name']}")
        return encoder

    @cached_property
    def _auxiliary(self) -> list[AuxiliaryEncoder]:
        encoders = []
        for name, identity in self._settings.get("auxiliary", {}).items():
            encoders.append(auxiliary_encoder(name, self._weights, self._device))
            if encoders[-1].identity != identity:
                raise WeightsError(f"{self.path}: was trained with other weights of the auxiliary encoder {name}")
        return encoders

    def fuse(self, features: Features, captions: Sequence[str | None] | None = None) -> np.ndarray:
        """Fuse encoded faces with their captions.

        Args:
            features: From any encoder. Those of another one are encoded again.
            captions: One for each face. None or a blank one is no caption.

        Returns:
            Unit vectors [faces, width].
        """
        features = self._encoder.ensure_features(features)
        return self._graph(features.vectors, features.local, *self.other_inputs(features.crops, captions))[0]

    def other_inputs(self, crops: np.ndarray, captions: Sequence[str | None] | None) -> list[np.ndarray]:
        """Return the network's inputs after the encoder's: caption tokens, their mask, and auxiliary tokens."""
        count = len(crops)
        if captions is not None and (given := np.array([has_text(caption) for caption in captions])).any():
            tokens, mask = self.text.encode([caption or "" for caption in captions])
            mask &= given[:, None]
        else:
            width = self._settings.get("inputs", {}).get("text", text_encoder.WIDTH)
            tokens, mask = np.zeros((count, 1, width), np.float32), np.zeros((count, 1), bool)
        return [tokens, mask, *(encoder.tokens(crops) for encoder in self._auxiliary)]


def has_text(caption: str | None) -> bool:
    """Return whether a caption is given and is not blank."""
    return bool(caption and caption.strip())
