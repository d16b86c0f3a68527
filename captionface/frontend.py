"""The front end that CaptionFace, GPTFace and the tasks are given, so that a face is found and encoded once."""

from pathlib import Path
from typing import TYPE_CHECKING

from captionface.encoders.routing import load_encoder
from captionface.encoders.source import DEFAULT, encoder_source
from captionface.faces.finder import FaceFinder
from captionface.runtime.trained import Folder, trained_file

if TYPE_CHECKING:
    from torch import nn


class FrontEnd:
    """A detector and an encoder, each loaded when it is first needed.

    Args:
        device: Where networks run, as `--device` takes it.
        weights: A run's folder, a weights file, or a folder whose files replace the shipped ones of the same name.
        encoder: A name as `--encoder` takes it, or a module.

    Raises:
        UsageError: The encoder is unknown.
        WeightsError: The folder holds no trained file, or the encoder's file cannot be had.
    """

    def __init__(self, device: str = "cpu", weights: Folder = None, encoder: str | nn.Module = DEFAULT) -> None:
        self.device, self.weights, self.finder = device, weights, FaceFinder(device, weights)
        self.encoder = load_encoder(self.weights_file("branch"), device, encoder_source(encoder))

    def weights_file(self, name: str) -> Path:
        """Return the user's weights of this name, such as "masks", or else the shipped ones."""
        return trained_file(f"{name}.safetensors", self.weights)
