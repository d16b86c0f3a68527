"""The Python API of GPTFace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from captionface.encoders.routing import FaceEncoder, Features
from captionface.encoders.source import DEFAULT, DEFAULT_SOURCE
from captionface.errors import OnError, UsageError
from captionface.faces.finder import Box, Choice, Face, InputOptions, crops_of
from captionface.frontend import FrontEnd
from captionface.io.images import Images
from captionface.runtime import checkpoint
from captionface.runtime.trained import Folder, trained_file
from captionface.tasks.portrait.analyzer import PortraitAnalyzer
from captionface.tasks.portrait.predictor import portraits_of, portraits_of_crops
from gptface import prompts
from gptface.decoder import SHIPPED, Decoder
from gptface.decoding import Decoding
from gptface.prompts import Style

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Caption:
    """One face's caption.

    Attributes:
        image: The photo's path, or a name for a picture that has none.
        box: The face, as x1, y1, x2, y2 in the upright photo.
        caption: The text.
        faces_in_image: How many faces were found in the photo.
        index: The position of its input among those that were given.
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
        self.appearance = PortraitAnalyzer(front_end)

    @cached_property
    def decoder(self) -> Decoder:
        """The trained decoder."""
        return Decoder.from_file(self._file, self.front_end.device)

    @cached_property
    def styles(self) -> tuple[Style, ...]:
        """The styles that the weights can write, the default first."""
        return prompts.styles_of(self._settings)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings = checkpoint.read_settings(self._file, "gptface")
        prompts.check_names(settings, self._file)
        return settings

    @cached_property
    def _trained_encoder(self) -> FaceEncoder:
        """The encoder that the decoder was trained on: the chosen one, or else the default."""
        encoder = self.encoder.default if DEFAULT_SOURCE.made(self._settings) else self.encoder
        encoder.source.check(self._settings, self._file)
        return encoder

    def describe(
        self,
        features: Features,
        decoding: Decoding = Decoding(),
        rng: np.random.Generator | None = None,
        *,
        style: Style | None = None,
        estimates: np.ndarray | None = None,
    ) -> list[str]:
        """Caption faces that are already encoded.

        Args:
            features: From any encoder.
            decoding: How the words are chosen.
            rng: For sampling. By default it is made from the decoding's seed.
            style: As in `caption`.
            estimates: The appearance model's, of the same faces. By default they are made from the aligned crops,
                which show less hair and neck than a photo does.

        Returns:
            A caption for each face.

        Raises:
            UsageError: The weights cannot write the style.
            WeightsError: The weights are damaged, or were trained on another encoder.
        """
        style, rng = self._checked(style), rng or np.random.default_rng(decoding.seed)
        inputs = self.decoder_inputs(features, style, estimates, rng if decoding.temperature else None)
        return self.decoder.describe(inputs, style, decoding, rng)

    def describe_for_fusion(self, features: Features) -> list[str]:
        """Return captions of aligned faces in the grammar that CaptionFace's fusion was trained on."""
        return self.describe(features, style="celeba")

    def decoder_inputs(
        self,
        features: Features,
        style: Style,
        estimates: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
    ) -> list[np.ndarray]:
        """Return the inputs of the decoder's first graph, as for `describe`. With `rng`, the wordings are random."""
        features = self._trained_encoder.ensure_features(features)
        if "prompt" not in self._settings:
            return [features.vectors, features.local]
        if estimates is None:
            estimates = self.appearance.estimates(portraits_of_crops(features.crops), features)
        return [features.vectors, features.local, *prompts.prompt_for(style, estimates, features.vectors, rng)]

    def caption(
        self,
        images: Images,
        *,
        style: Style | None = None,
        face: Choice = "main",
        aligned: bool = False,
        decoding: Decoding = Decoding(),
        on_error: OnError | None = None,
    ) -> list[Caption]:
        """Caption the faces of photos.

        Args:
            images: An image, a folder, or several of them.
            style: "plain" for natural English, or "celeba" for the grammar of Multi-Modal CelebA-HQ. The default is
                "plain", unless the weights were trained without it.
            face: "main" or "all".
            aligned: Whether the images are aligned 112×112 crops.
            decoding: How the words are chosen.
            on_error: Is given each bad input's error, and the input is skipped. By default the error is raised.

        Returns:
            A result for each chosen face, in the order of the images.

        Raises:
            ImageError: An image cannot be read, or shows no face.
            UsageError: The weights cannot write the style.
            WeightsError: The weights are damaged, or were trained on another encoder.
        """
        return list(self.stream(images, style=style, face=face, aligned=aligned, decoding=decoding, on_error=on_error))

    def stream(
        self,
        images: Images,
        *,
        style: Style | None = None,
        face: Choice = "main",
        aligned: bool = False,
        decoding: Decoding = Decoding(),
        on_error: OnError | None = None,
    ) -> Iterator[Caption]:
        """Caption faces, and yield the results batch by batch.

        Args:
            images, style, face, aligned, decoding, on_error: As in `caption`.

        Yields:
            A result for each chosen face. The errors are those of `caption`.
        """
        style, rng = self._checked(style), np.random.default_rng(decoding.seed)
        for faces in self.finder.batches(images, InputOptions(face, aligned, on_error)):
            for one, text in zip(faces, self.of_faces(faces, decoding, rng, style=style), strict=True):
                yield Caption(one.image, one.box, text, one.faces_in_image, one.index)

    def of_faces(
        self,
        faces: Sequence[Face],
        decoding: Decoding = Decoding(),
        rng: np.random.Generator | None = None,
        *,
        style: Style | None = None,
    ) -> list[str]:
        """Caption a batch of faces that are already found.

        Args:
            faces: From a `FaceFinder`.
            decoding, rng, style: As in `describe`, whose errors these are too.

        Returns:
            A caption for each face.
        """
        features = self._trained_encoder.encode(crops_of(faces))
        estimates = self.appearance.estimates(portraits_of(faces), features) if "prompt" in self._settings else None
        return self.describe(features, decoding, rng, style=style, estimates=estimates)

    def _checked(self, style: Style | None) -> Style:
        if style is not None and style not in self.styles:
            raise UsageError(f"style: {self._file} writes {' and '.join(self.styles)}, not {style!r}")
        return style or self.styles[0]
