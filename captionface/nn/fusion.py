"""CaptionFace's fusion as one module, with its text encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from captionface.encoders.source import DEFAULT
from captionface.frontend import FrontEnd
from captionface.fusion.network import CaptionFaceNetwork
from captionface.fusion.predictor import Fuser, has_text
from captionface.nn.saving import SavedModel
from captionface.runtime import checkpoint
from captionface.runtime.trained import Folder
from captionface.text import encoder as text_encoder

Text = tuple[Tensor, Tensor]  # token features [batch, tokens, channels], and a mask that is false for padding


@dataclass(frozen=True)
class Projections:
    """Faces and captions in the space that they share, as the alignment and adaptation losses take them.

    Attributes:
        faces: [batch, width].
        regions: [batch, regions, width].
        captions: [batch, width].
        tokens: [batch, tokens, width].
    """

    faces: Tensor
    regions: Tensor
    captions: Tensor
    tokens: Tensor


class FusionModel(SavedModel):
    """Makes one embedding from an encoder's features and, if there is one, a caption."""

    network: CaptionFaceNetwork

    def __init__(self, fuser: Fuser) -> None:
        settings = checkpoint.read_settings(fuser.path, "captionface")
        settings.pop("trained_on", None)  # which no longer holds once the weights are trained further
        super().__init__(fuser.network, settings)
        self._tokenise, name = fuser.text.tokenise, settings.get("text", {}).get("name", text_encoder.DEFAULT)
        self.frozen_text = None if self.network.language else _text_network(name).requires_grad_(False)

    @classmethod
    def from_pretrained(cls, weights: Folder = None, encoder: str | nn.Module = DEFAULT) -> Self:
        """Load the fusion on the CPU, in evaluation mode. Its text encoder is frozen, unless training tuned it.

        Args:
            weights: Your own, as `--weights` takes them.
            encoder: The one that they were trained on.

        Returns:
            The module.

        Raises:
            WeightsError: A file is missing or damaged, or was trained on another encoder.
        """
        front_end = FrontEnd("torch-cpu", weights, encoder)
        return cls(Fuser(front_end.weights_file("captionface"), front_end.encoder, "torch-cpu", weights)).eval()

    def train(self, mode: bool = True) -> Self:
        """Set the mode, and return the module. A frozen text encoder never drops out."""
        super().train(mode)
        if self.frozen_text is not None:
            self.frozen_text.eval()
        return self

    def encode_text(self, captions: Sequence[str | None]) -> Text:
        """Run the text encoder. While that is frozen, its result can be kept for later steps.

        Args:
            captions: One for each face. None or a blank one is no caption.

        Returns:
            Token features [batch, tokens, channels] and their mask [batch, tokens], on the module's device.

        Raises:
            UsageError: A caption is longer than the text encoder reads.
        """
        device, reader = next(self.parameters()).device, self.frozen_text or self.network.language
        ids, mask = (torch.tensor(part, device=device) for part in self._tokenise([text or "" for text in captions]))
        given = torch.tensor([has_text(caption) for caption in captions], device=device)
        assert reader is not None
        return reader(ids, mask)[0], mask.bool() & given[:, None]

    def forward(
        self, vectors: Tensor, local: Tensor, text: Text | None = None, auxiliary: Sequence[Tensor] = ()
    ) -> Tensor:
        """Fuse a batch.

        Args:
            vectors, local: From `ImageEncoder`.
            text: From `encode_text`, if there are captions.
            auxiliary: The tokens of each auxiliary encoder that the weights were trained with. The shipped have none.

        Returns:
            Unit vectors [batch, dim + 128]: those of `embed`.
        """
        return self.network(vectors, local, *(text or no_text(self.network, vectors)), *auxiliary)[0]

    def project(self, vectors: Tensor, local: Tensor, text: Text) -> Projections:
        """Project faces and captions, without fusing them.

        Args:
            vectors, local, text: As in `forward`.

        Returns:
            The global and the local features of both.
        """
        return Projections(*self.network.image(vectors, local), *self.network.text(*text))


def no_text(network: CaptionFaceNetwork, vectors: Tensor) -> Text:
    """Return what tells a `network` that the faces of these `vectors` have no caption."""
    tokens = vectors.new_zeros(vectors.shape[0], 1, network.inputs.text)
    return tokens, tokens[..., 0].bool()


def _text_network(name: str) -> nn.Module:
    from captionface.text.transformer import Transformer

    return text_encoder.NETWORK.build() if name == text_encoder.DEFAULT else Transformer(name)
