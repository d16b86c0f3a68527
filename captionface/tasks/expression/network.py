"""A small network from a grey face, or from a vector of features, to its expression."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from captionface.layers.convolution import Convolution, Residual
from captionface.runtime.network import TrainedNetwork
from captionface.tasks.expression.predictor import EXPRESSIONS, SIDE, Input


class ExpressionNetwork(TrainedNetwork):
    """Learns a data set's own classes, and adds up the probabilities of those that `groups` puts together."""

    weights_kind = "expression"
    groups: Tensor

    def __init__(self, input: Input, width: int, groups: Sequence[int]) -> None:
        super().__init__()
        self.pixels, self.width = input == "pixels", width
        layers: list[nn.Module] = [nn.BatchNorm1d(width), nn.Dropout(0.3), nn.Linear(width, 256), nn.ReLU()]
        if self.pixels:
            layers = [Convolution(1, 48, 4, 2), nn.ReLU(), Residual(48), Convolution(48, 96, 3, 2), nn.ReLU()]
            layers += [Residual(96), Convolution(96, 160, 3, 2), nn.ReLU(), Residual(160), Convolution(160, 256, 1)]
            layers += [nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
        self.body = nn.Sequential(*layers, nn.Dropout(0.2))
        self.head = nn.Linear(256, len(groups))
        self.register_buffer("groups", torch.eye(len(EXPRESSIONS))[list(groups)], persistent=False)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example input, whose batch size may vary."""
        return [(torch.zeros(2, SIDE, SIDE, dtype=torch.uint8) if self.pixels else torch.zeros(2, self.width), {0})]

    def logits(self, inputs: Tensor) -> Tensor:
        """Return the logits of the data set's own classes."""
        if self.pixels:  # each face to the same brightness and contrast
            x = inputs.float()[..., None].permute(0, 3, 1, 2)
            inputs = (x - x.mean((2, 3), keepdim=True)) / (x.std((2, 3), keepdim=True) + 4)
        return self.head(self.body(inputs)).float()

    def grouped(self, logits: Tensor) -> Tensor:
        """Return the probabilities of EXPRESSIONS."""
        return (logits.softmax(1)[..., None] * self.groups).sum(1)

    def forward(self, inputs: Tensor) -> tuple[Tensor]:
        """Return the probabilities of EXPRESSIONS; for pixels, the mean of a face's and its mirror image's."""
        sides = [inputs, inputs.flip(2)] if self.pixels else [inputs]
        return (self.grouped(self.logits(torch.cat(sides))).unflatten(0, (len(sides), -1)).mean(0),)
