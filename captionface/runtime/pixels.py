"""Turn RGB bytes into what a network's weights record asks for."""

from torch import Tensor

from captionface.runtime.weights import Pixels


def prepare(images: Tensor, pixels: Pixels) -> Tensor:
    """Normalise uint8 RGB [batch, height, width, 3] to float [batch, 3, height, width], channels-last in memory."""
    values = images.float()
    if pixels.order == "BGR":
        values = values[..., [2, 1, 0]]
    return (values.permute(0, 3, 1, 2) - pixels.mean) / pixels.std
