"""The Python API of GPTFace."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from captionface.encoders.routing import FaceEncoder, Features
from captionface.encoders.source import DEFAULT, DEFAULT_SOURCE
from captionface.errors import OnError
from captionface.faces.finder import Box, Choice, InputOptions, crops_of
from captionface.frontend import FrontEnd
from captionface.io.images import Images
from captionface.runtime import checkpoint
from captionface.runtime.trained import Folder, trained_file
from gptface.decoder import SHIPPED, Decoder
from gptface.decoding import Decoding

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Caption:
    """A face's description.

    Attributes:
        image: The name of its photo.
        box: x1, y1, x2, y2 in the upright photo.
        caption: What the decoder wrote.
        faces_in_image: How many faces were found in the photo.
        index: The position of its input, among those that were given.
    """

    image: str
    box: Box
    caption: str
    faces_in_image: int
    index: int = 0


class GPTFace:
    """Describes faces. Models are loaded when they are first needed. Use one object for each thread.

    Args:
        device, weights, encoder: As `FrontEnd` takes them.
        front_end: One that is shared with another model. It replaces the other three arguments.
    """

    def __init__(
        self,
        device: str = "cpu",
        weights: Folder = None,
        encoder: str | nn.Module = DEFAULT,
        *,
        front_end: FrontEnd | None = None,
    ) -> None:
        self.front_end = front_end = front_end or FrontEnd(device, weights, encoder)
        self.finder, self.encoder = front_end.finder, front_end.encoder
        self._file = trained_file("gptface.safetensors", front_end.weights, SHIPPED)

    @cached_property
    def decoder(self) -> Decoder:
        """The decoder, loaded on first use."""
        return Decoder.from_file(self._file, self.front_end.device)

    @cached_property
    def _reads(self) -> FaceEncoder:
        """The encoder that the decoder was trained on: the chosen one, or else the default."""
        settings = checkpoint.read_settings(self._file, "gptface")
        encoder = self.encoder.default if DEFAULT_SOURCE.made(settings) else self.encoder
        encoder.source.check(settings, self._file)
        return encoder

    def describe(
        self, features: Features, decoding: Decoding = Decoding(), rng: np.random.Generator | None = None
    ) -> list[str]:
        """Captions for faces that are already encoded."""
        features = self._reads.ensure_features(features)
        return self.decoder.describe(features.vectors, features.local, decoding, rng)

    def caption(
        self,
        images: Images,
        *,
        face: Choice = "main",
        aligned: bool = False,
        decoding: Decoding = Decoding(),
        on_error: OnError | None = None,
    ) -> list[Caption]:
        """Describe faces.

        Args:
            images: A photo or a folder, or several of them.
            face: "main" for the large, central face of each photo, or "all".
            aligned: Whether the images are aligned 112×112 crops.
            decoding: Greedy by default; or beams, or sampling.
            on_error: Is given each bad input, which is then skipped. By default the error is raised.

        Returns:
            A caption for each chosen face, in the order of the inputs.

        Raises:
            ImageError: An input cannot be read or shows no face, and there is no `on_error`.
            WeightsError: The weights are damaged, or GPT-2 cannot be had.
        """
        return list(self.stream(images, face=face, aligned=aligned, decoding=decoding, on_error=on_error))

    def stream(
        self,
        images: Images,
        *,
        face: Choice = "main",
        aligned: bool = False,
        decoding: Decoding = Decoding(),
        on_error: OnError | None = None,
    ) -> Iterator[Caption]:
        """As `caption`, but batch by batch.

        Args:
            images: A photo or a folder, or several of them.
            face: "main" for the large, central face of each photo, or "all".
            aligned: Whether the images are aligned 112×112 crops.
            decoding: Greedy by default; or beams, or sampling.
            on_error: Is given each bad input, which is then skipped. By default the error is raised.

        Yields:
            A caption for each chosen face.

        Raises:
            ImageError: An input cannot be read or shows no face, and there is no `on_error`.
            WeightsError: The weights are damaged, or GPT-2 cannot be had.
        """
        rng = np.random.default_rng(decoding.seed)
        for faces in self.finder.batches(images, InputOptions(face, aligned, on_error)):
            texts = self.describe(self._reads.encode(crops_of(faces)), decoding, rng)
            for one, text in zip(faces, texts, strict=True):
                yield Caption(one.image, one.box, text, one.faces_in_image, one.index)
