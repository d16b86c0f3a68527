"""Make the maps of an explanation. They need gradients, so the networks run in PyTorch."""

from __future__ import annotations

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
    def __init__(self, encoder: FaceEncoder, fuser: Fuser | None) -> None:
        self._encoder, self._fuser = encoder, fuser

    @cached_property
    def frozen(self) -> nn.Module:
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
        """Of one face or two, with their features and final vectors. `caption` is the first one's."""
        plain, looked = self._encoder.frozen(features.crops)[0], []
        shares = self._encoder.branch_shares(features)
        encoders = [self._branch if share > 0.5 else self.frozen for share in shares]
        for row, face in enumerate(faces):
            other = len(faces) - 1 - row
            alone = whole_map(self.frozen, partial(_likeness, plain[other]), face.crop)
            fused = self._fused_map(encoders[row], face.crop, texts[row], vectors[other])
            looked.append(FaceMaps(face.image, face.faces_in_image, face.crop, alone, fused))
        phrases = self.phrase_maps(encoders[0], faces[0].crop, phrases_of(caption or ""))
        if len(faces) == 1:
            return Explanation(looked[0], None, None, caption, phrases)
        return Explanation(looked[0], looked[1], float(np.clip(vectors[0] @ vectors[1], -1, 1)), caption, phrases)

    def phrase_maps(self, encoder: nn.Module, crop: np.ndarray, phrases: list[str]) -> dict[str, np.ndarray]:
        """What each phrase's tokens find when they attend to the face's regions, as in local alignment."""
        if self._fuser is None or not phrases:
            return {}
        network, (features, mask) = self._fuser.network, self._fuser.text.encode(phrases)

        def found(vector: Tensor, local: Tensor) -> Tensor:
            given, real = _beside(network, features, mask)
            regions, tokens = network.image(*_beside(network, vector, local))[1], network.text(given, real)[1]
            cosines = F.normalize(tokens, dim=-1) @ F.normalize(regions, dim=-1).transpose(1, 2)
            attention = (LossOptions().local_sharpness * cosines).softmax(-1).detach()
            # Without the tokens that mark a text's start and end.
            return ((attention * cosines).sum(-1)[:, 1:-1] * real[:, 2:]).sum(-1)

        return dict(zip(phrases, fine_maps(encoder, found, crop, len(phrases)), strict=True))

    def _fused_map(
        self, encoder: nn.Module, crop: np.ndarray, text: str | None, other: np.ndarray
    ) -> np.ndarray | None:
        if self._fuser is None:
            return None
        network, inputs = self._fuser.network, self._fuser.other_inputs(crop[None], [text])
        return whole_map(encoder, lambda *own: _likeness(other, *network(*_beside(network, *own, *inputs))), crop)


def _likeness(other: np.ndarray, vectors: Tensor, local: Tensor | None = None) -> Tensor:
    return vectors @ vectors.new_tensor(other)


def _beside(network: nn.Module, *values: Tensor | np.ndarray) -> list[Tensor]:
    """On the network's device, with their gradients."""
    return [torch.as_tensor(value).to(next(network.parameters()).device) for value in values]
