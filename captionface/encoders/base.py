"""The interface of an image encoder."""

import torch
from torch import Tensor, nn

from captionface.faces.align import SIZE


def face_signature() -> list[tuple[Tensor, set[int]]]:
    """Return an example batch of aligned faces for the export, with its free axes."""
    return [(torch.zeros(2, SIZE, SIZE, 3, dtype=torch.uint8), {0})]


class Encoder(nn.Module):
    """Aligned uint8 RGB faces [batch, 112, 112, 3] -> unit vectors [batch, dim], maps [batch, regions, channels]."""

    signature = staticmethod(face_signature)

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        """Encode aligned faces.

        Args:
            faces: uint8 RGB [batch, 112, 112, 3].

        Returns:
            Unit vectors [batch, dim], and local maps [batch, regions, channels].
        """
        raise NotImplementedError
