"""Networks from a face's frame to its keypoints."""

from itertools import pairwise
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.faces.frame import FRAME
from captionface.layers.attention import zeroed
from captionface.layers.convolution import Convolution
from captionface.runtime.backbones import IMAGENET, timm_model
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.pixels import prepare
from captionface.runtime.settings import Settings
from captionface.tasks.keypoints.predictor import SCHEMES, SchemeName

WIDTHS = {"small": (12, 24, 32), "deep": (16, 32, 32, 64, 64, 96)}
CELL = 4  # the side of a heatmap's cell, in pixels


class KeypointShape(Settings):
    """Which network finds which scheme's points. A config sets it under `shape`."""

    network: Literal["small", "deep", "resnet18"] = "resnet18"
    scheme: SchemeName = "ibug"


class Regressor(nn.Module):
    """Convolutions, each of which halves the map if it widens it, and a perceptron for each point's move."""

    def __init__(self, widths: tuple[int, ...], points: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.AvgPool2d(2), nn.Conv2d(3, widths[0], 6, 2, 2), nn.ReLU()]
        for a, b in pairwise(widths):
            layers += [Convolution(a, b, 3, 2 if b > a else 1), nn.ReLU()]
        side = FRAME // 2 ** (1 + len(set(widths)))
        head = nn.Flatten(), nn.Linear(widths[-1] * side**2, 128), nn.ReLU(), zeroed(nn.Linear(128, 2 * points))
        self.layers = nn.Sequential(*layers, *head)
        self.register_buffer("start", torch.zeros(points, 2))  # set to the mean shape before training

    def forward(self, pixels: Tensor) -> tuple[Tensor, None]:
        return self.start + FRAME / 16 * self.layers(pixels).float().unflatten(1, (-1, 2)), None


class Heatmaps(nn.Module):
    """ResNet18 without its last stage, which holds three quarters of its weights, and a heatmap for each point."""

    def __init__(self, points: int, pretrained: bool) -> None:
        super().__init__()
        self.backbone = timm_model("resnet18.a1_in1k", pretrained, features_only=True, out_indices=(1, 2, 3))
        self.skips = nn.ModuleList(Convolution(width, 64, 1) for width in self.backbone.feature_info.channels())
        self.mixes = nn.ModuleList(Convolution(64, 64) for _ in range(2))
        self.output = nn.Conv2d(64, points, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return each heatmap's soft-argmax, and its log-probabilities [batch, points, cells]."""
        *finer, x = (skip(stage) for skip, stage in zip(self.skips, self.backbone(pixels), strict=True))
        for mix, stage in zip(self.mixes, reversed(finer), strict=True):
            x = mix((F.interpolate(x, scale_factor=2.0) + stage).relu())
        log_probabilities = self.output(x.relu()).flatten(2).float().log_softmax(2)
        with torch.autocast(x.device.type, enabled=False):  # in bf16, a coordinate would be rounded to half a pixel
            return log_probabilities.exp() @ cell_centres(x.device), log_probabilities


def cell_centres(device: torch.device) -> Tensor:
    """Return x and y of each heatmap cell in the frame [cells, 2]."""
    steps = torch.arange(FRAME // CELL, device=device) * CELL + (CELL - 1) / 2
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=2).flatten(0, 1)


def heatmap_loss(log_probabilities: Tensor, points: Tensor) -> Tensor:
    """Return the KL to a Gaussian around each point. It converges much sooner than the distance alone."""
    target = (-((points[:, :, None] - cell_centres(points.device)) ** 2).sum(3) / (2 * (0.7 * CELL) ** 2)).softmax(2)
    return F.kl_div(log_probabilities, target, reduction="none").sum(2).mean()


class KeypointNetwork(TrainedNetwork):
    """uint8 RGB frames [batch, 128, 128, 3] -> x and y in the frame [batch, points, 2]."""

    weights_kind = "keypoints"

    def __init__(self, shape: KeypointShape, pretrained: bool = True) -> None:
        super().__init__()
        scheme = SCHEMES[shape.scheme]
        points = len(scheme.mirror[scheme.found])
        widths = WIDTHS.get(shape.network)
        self.body = Regressor(widths, points) if widths else Heatmaps(points, pretrained)
        self.to(memory_format=torch.channels_last)

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> KeypointNetwork:
        return cls(KeypointShape(**settings["shape"]), pretrained=False)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        return [(torch.zeros(2, FRAME, FRAME, 3, dtype=torch.uint8), {0})]

    def with_heatmaps(self, frames: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the points, and the heatmaps' log-probabilities if the network has any."""
        return self.body(prepare(frames, IMAGENET))

    def forward(self, frames: Tensor) -> tuple[Tensor]:
        return (self.with_heatmaps(frames)[0],)
