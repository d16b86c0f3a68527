"""Make the maps of an explanation. They need gradients, so the networks run in PyTorch."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.routing import FaceEncoder, Features
from captionface.encoders.source import tuned_sface
from captionface.explain.explanation import Explanation, FaceMaps
from captionface.explain.gradients import fine_maps, whole_map
from captionface.explain.phrases import phrases_of
from captionface.faces.finder import Face
from captionface.fusion.objective import LossOptions
from captionface.fusion.predictor import Fuser


class Explainer:
    """Computes Grad-CAM maps for an encoder and its fusion.

    Args:
        encoder: The one that encoded the faces.
        fuser: Without one, there are only the encoder's maps.
    """

    def __init__(self, encoder: FaceEncoder, fuser: Fuser | None) -> None:
        self._encoder, self._fuser = encoder, fuser

    @cached_property
    def frozen(self) -> nn.Module:
        """The encoder without the branch, as a PyTorch module."""
        return self._encoder.source.build().eval()

    @cached_property
    def _branch(self) -> nn.Module:
        return tuned_sface(self._encoder.branch_file)

    def explain(
        self,
        faces: Sequence[Face],
        features: Features,
        vectors: np.ndarray,
        texts: Sequence[str | None],
        caption: str | None,
    ) -> Explanation:
        """Explain one face, or the score of two.

        Args:
            faces: One or two.
            features: The encoder's output for them.
            vectors: Their final vectors.
            texts: The description that was fused into each vector, or None.
            caption: The text whose phrases are located on the first face. The second has those of its own text.

        Returns:
            The maps of each face and phrase.

        Raises:
            UsageError: The encoder has no convolutional maps.
        """
        plain, maps = self._encoder.frozen(features.crops)[0], []
        shares = self._encoder.branch_shares(features)
        encoders = [self._branch if share > 0.5 else self.frozen for share in shares]
        for row, face in enumerate(faces):
            other = len(faces) - 1 - row
            encoder_map = whole_map(self.frozen, partial(_similarity, plain[other]), face.crop)
            fused = self._fused_map(encoders[row], face.crop, texts[row], vectors[other])
            maps.append(FaceMaps(face.image, face.faces_in_image, face.crop, encoder_map, fused))
        phrases = self.phrase_maps(encoders[0], faces[0].crop, phrases_of(caption or ""))
        if len(faces) == 1:
            return Explanation(maps[0], None, None, caption, phrases)
        score = float(np.clip(vectors[0] @ vectors[1], -1, 1))
        second = self.phrase_maps(encoders[1], faces[1].crop, phrases_of(texts[1] or ""))
        return Explanation(maps[0], maps[1], score, caption, phrases, texts[1], second)

    def phrase_maps(self, encoder: nn.Module, crop: np.ndarray, phrases: list[str]) -> dict[str, np.ndarray]:
        """Locate phrases on a face by the local alignment of their tokens with its regions.

        Args:
            encoder: The module through which the gradients flow.
            crop: The aligned face.
            phrases: Short texts.

        Returns:
            A map [112, 112] in 0..1 for each phrase, or nothing if there is no fusion.
        """
        if self._fuser is None or not phrases:
            return {}
        network, (features, mask) = self._fuser.network, self._fuser.text.encode(phrases)

        def alignment(vector: Tensor, local: Tensor) -> Tensor:
            text, valid = _on_device(network, features, mask)
            regions, tokens = network.image(*_on_device(network, vector, local))[1], network.text(text, valid)[1]
            cosines = F.normalize(tokens, dim=-1) @ F.normalize(regions, dim=-1).transpose(1, 2)
            attention = (LossOptions().local_sharpness * cosines).softmax(-1).detach()
            # Without the tokens that mark a text's start and end.
            return ((attention * cosines).sum(-1)[:, 1:-1] * valid[:, 2:]).sum(-1)

        return dict(zip(phrases, fine_maps(encoder, alignment, crop, len(phrases)), strict=True))

    def _fused_map(
        self, encoder: nn.Module, crop: np.ndarray, text: str | None, other: np.ndarray
    ) -> np.ndarray | None:
        if self._fuser is None:
            return None
        network, inputs = self._fuser.network, self._fuser.other_inputs(crop[None], [text])
        return whole_map(
            encoder, lambda *encoded: _similarity(other, *network(*_on_device(network, *encoded, *inputs))), crop
        )


def _similarity(other: np.ndarray, vectors: Tensor, local: Tensor | None = None) -> Tensor:
    return vectors @ vectors.new_tensor(other)


def _on_device(network: nn.Module, *values: Tensor | np.ndarray) -> list[Tensor]:
    """Move the values to the network's device, keeping their gradients."""
    return [torch.as_tensor(value).to(next(network.parameters()).device) for value in values]
