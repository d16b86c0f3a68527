"""The detector's second stage, which judges one candidate at a time."""

from pathlib import Path

import torch
from torch import Tensor, nn

from captionface.faces.refiner.predictor import CROP
from captionface.runtime import checkpoint

LAYERS = ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (96, 2), (96, 1))  # channels and stride


class RefinerNetwork(nn.Module):
    """uint8 RGB crops around candidates [batch, 64, 64, 3] -> [batch, 15].

    A row holds the logit of a human face, the box's centre and log size, and five landmarks. They are measured from
    the middle of the crop, in units of the candidate's size.
    """

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        width = 3
        for channels, stride in LAYERS:
            layers += [nn.Conv2d(width, channels, 3, stride, 1, bias=False), nn.BatchNorm2d(channels), nn.ReLU(True)]
            width = channels
        self.layers = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.hidden = nn.Sequential(nn.Linear(16 * width, 256, bias=False), nn.BatchNorm1d(256), nn.ReLU())
        self.output = nn.Linear(256, 15)
        self.register_buffer("units", torch.tensor([2.0, *[0.1] * 14]), False)

    @classmethod
    def from_file(cls, path: Path) -> RefinerNetwork:
        """Trained weights. Raises WeightsError if the file holds none."""
        checkpoint.read_settings(path, "refiner")
        return checkpoint.loaded(cls(), path)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example input for the export, with its free axes."""
        return [(torch.zeros(2, CROP, CROP, 3, dtype=torch.uint8), {0})]

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        """Return a row for each crop."""
        x = self.layers((crops.float().permute(0, 3, 1, 2) - 110) / 64)
        x = self.hidden(x.permute(0, 2, 3, 1).flatten(1))
        with torch.autocast(x.device.type, enabled=False):  # bf16 is too coarse for a landmark
            return (self.output(x.float()) * self.units,)
