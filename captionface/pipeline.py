"""The Python API of CaptionFace."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from PIL import Image

from captionface.console import note
from captionface.encoders.routing import Features
from captionface.encoders.source import DEFAULT
from captionface.errors import DataError, OnError, UsageError, WeightsError
from captionface.faces.detect import detector_files
from captionface.faces.finder import BATCH, Choice, Face, checked_crop, crops_of
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.predictor import BRANCH_OF_0_1_0, Fuser, has_text
from captionface.fusion.thresholds import NEVER, Thresholds, check_far
from captionface.io.files import digest, place_of
from captionface.io.images import ImageInput, Images, colour_profile, load_image, name_of
from captionface.io.labels import read_labels
from captionface.runtime.trained import SHIPPED, Folder, trained_file
from captionface.runtime.weights import MINILM
from captionface.tasks.analysis import Analysis, Analyzer, View, chosen_parts
from captionface.tasks.attributes.predictor import AttributeEstimator
from captionface.tasks.deblur.predictor import MAX_PIXELS, Deblurrer
from gptface.predictor import GPTFace

if TYPE_CHECKING:
    from torch import nn

    from captionface.explain.explainer import Explainer
    from captionface.explain.explanation import Explanation

PREPROCESSING = 2  # a change to loading, alignment or routing that moves the vectors must raise this

Captions = Literal["none", "generated"] | str | os.PathLike[str] | Mapping[str, str]


@dataclass(frozen=True)
class Verdict:
    """Whether two faces are one person's."""

    score: float  # the cosine of their vectors
    threshold: float  # which the score must exceed; it is higher for faces that are like many strangers
    far: float
    match: bool
    faces_in_images: tuple[int, int]  # the main face of each was compared
    reason: str | None = None  # why there can be no match, whatever the score


class CaptionFace:
    """Embeds and compares faces. Models are loaded when they are first needed. Use one object for each thread."""

    def __init__(self, device: str = "cpu", weights: Folder = None, encoder: str | nn.Module = DEFAULT) -> None:
        self.captioner = GPTFace(device, weights, encoder)
        self.finder, self.encoder = self.captioner.finder, self.captioner.encoder
        self.weights_file = trained_file("captionface.safetensors", weights)
        self._attributes_file = trained_file("attributes.safetensors", weights)
        self._thresholds_file, self._device, self._weights = trained_file("thresholds.json", weights), device, weights
        # The shipped fusion is SFace's. Another encoder stands alone until a fusion is trained on it.
        self.fuses = self.encoder.routes or self.weights_file.parent != SHIPPED

    @cached_property
    def fuser(self) -> Fuser:
        if not self.fuses:
            name = self.encoder.source.name
            raise UsageError(f"no fusion of faces and captions is trained on {name}; see captionface train captionface")
        return Fuser(self.weights_file, self.encoder, self._device, self._weights)

    @cached_property
    def attributes(self) -> AttributeEstimator:
        return AttributeEstimator(self._attributes_file, self.encoder, self._device)

    @cached_property
    def analyzer(self) -> Analyzer:
        return Analyzer(self.finder, self.encoder, lambda: self.attributes, self._weights, self._device)

    @cached_property
    def deblurrer(self) -> Deblurrer:
        return Deblurrer(trained_file("deblur.safetensors", self._weights), self._device)

    @cached_property
    def explainer(self) -> Explainer:
        from captionface.explain.explainer import Explainer  # which needs PyTorch

        return Explainer(self.encoder, self.fuser if self.fuses else None)

    @cached_property
    def fingerprint(self) -> str:
        """The same for two models only if their vectors and estimates may be mixed."""
        encoders = MINILM.files[MINILM.main_file], self.encoder.key, self.encoder.default.key
        fusion = self.weights_file if self.fuses else None
        return digest(PREPROCESSING, *detector_files(self._weights), *encoders, fusion, self._attributes_file)

    @cached_property
    def scores_from(self) -> str:
        """What thresholds must have been calibrated for."""
        return digest(self.fuser.path, self.encoder.key) if self.fuses else self.encoder.key

    @cached_property
    def thresholds(self) -> Thresholds:
        """The match thresholds. Raises WeightsError if they were calibrated for other weights or another encoder."""
        thresholds = Thresholds.load(self._thresholds_file)
        if thresholds.weights == digest(self.encoder.source.identity, BRANCH_OF_0_1_0) and not self.fuses:
            note(f"{self._thresholds_file}: is from release 0.1.0, whose detector differed; calibrate again")
        elif thresholds.weights != self.scores_from:
            folder, name = self._weights or "FOLDER", self.encoder.source.name
            option = "" if self.encoder.routes else f" --encoder {name}"
            raise WeightsError(
                f"{self.weights_file if self.fuses else name}: has no thresholds; run captionface evaluate calibrate "
                f"DATA {folder}{option}, and pass --weights {folder}"
            )
        return thresholds

    def verify(
        self,
        a: ImageInput,
        b: ImageInput,
        text_a: str | None = None,
        text_b: str | None = None,
        *,
        far: float = 1e-4,
        aligned: bool = False,
    ) -> Verdict:
        """Say whether the main faces of two images show one person.

        Args:
            a, b: Paths, pictures or RGB arrays.
            text_a, text_b: Descriptions of the faces, if there are any.
            far: The share of strangers that may match, from 1e-5 to 1e-2.
            aligned: Whether the images are aligned 112×112 crops.

        Returns:
            The verdict. A face that cannot support one, such as an infant's or a cartoon, matches nobody.

        Raises:
            ImageError: An image cannot be read, or shows no face.
            UsageError: `far` is out of range.
            WeightsError: The weights have no thresholds.
        """
        check_far(far)
        (first,), (second,) = (self.finder.find(image, aligned=aligned) for image in (a, b))
        features = self.encoder.encode(crops_of([first, second]))
        vectors, captions = self._vectors(features, [text_a, text_b]), has_text(text_a) + has_text(text_b)
        assessed = self.thresholds.assess(vectors, features.damage)
        threshold = float(self.thresholds.between(assessed.take([0]), assessed.take([1]), far, captions)[0, 0])
        score = float(np.clip(vectors[0] @ vectors[1], -1, 1))
        reasons = [
            f"the face in {f.image} {why}" for f, why in zip((first, second), assessed.reasons, strict=True) if why
        ]
        if threshold >= NEVER and not reasons:
            reasons = ["the faces show too little to be told from strangers' at this false accept rate"]
        counts = first.faces_in_image, second.faces_in_image
        return Verdict(score, threshold, far, score > threshold, counts, "; ".join(dict.fromkeys(reasons)) or None)

    def embed(
        self,
        images: Images,
        *,
        captions: Captions = "none",
        encoder_only: bool = False,
        face: Choice = "main",
        aligned: bool = False,
        on_error: OnError | None = None,
    ) -> Embeddings:
        """A vector for each chosen face of an image, a folder, or several of them.

        `captions` is "none", "generated", a captions file, or a mapping from path to caption. A given caption
        describes its photo's main face.
        """
        if (encoder_only or not self.fuses) and captions != "none":
            raise UsageError(f"the encoder alone takes no captions{'' if encoder_only else '; train a fusion on it'}")
        given: dict[str, str | None] = {}
        if isinstance(captions, Mapping):
            given = {place_of(path): text for path, text in captions.items()}
        elif captions not in ("none", "generated"):
            labels = read_labels(Path(captions), columns=("image", "caption"))
            given = {place: label.caption for place, label in labels.items()}

        def embedded(faces: list[Face]) -> Embeddings:
            texts = [given.get(place_of(f.image)) if given and f.is_main else None for f in faces]
            if encoder_only:
                return Embeddings.of(faces, self.encoder.baseline(crops_of(faces))[0], texts, "")
            return self.embed_faces(faces, None if captions == "generated" else texts)

        result = Embeddings.joined(map(embedded, self.finder.batches(images, face, aligned, on_error)))
        if given and result.paths and all(text is None for text in result.captions):
            raise DataError(f"{'captions' if isinstance(captions, Mapping) else captions}: names none of the photos")
        return result

    def analyze(
        self,
        images: Images,
        *,
        only: Collection[str] | None = None,
        race: bool = False,
        region: View = "face",
        face: Choice = "main",
        aligned: bool = False,
        on_error: OnError | None = None,
    ) -> list[Analysis]:
        """Estimates for each chosen face. Only the models for the parts in `only` are loaded; by default, all."""
        return list(self.analyzer.stream(images, chosen_parts(only, race, region), region, face, aligned, on_error))

    def explain(
        self,
        image: ImageInput,
        text: str | None = None,
        against: ImageInput | None = None,
        *,
        against_text: str | None = None,
        aligned: bool = False,
    ) -> Explanation:
        """Where the models look on the main face, by itself or in its likeness to another.

        Without a text, the vectors have no caption, as in `verify`, and the phrases are those of GPTFace's.
        """
        faces = [
            self.finder.find(one, aligned=aligned)[0] for one in ([image] if against is None else [image, against])
        ]
        texts = [one if has_text(one) else None for one in (text, against_text)][: len(faces)]
        features = self.encoder.encode(crops_of(faces))
        caption = texts[0] or (self.captioner.describe(features.take(slice(1)))[0] if self.fuses else None)
        return self.explainer.explain(faces, features, self._vectors(features, texts), texts, caption)

    def deblur(self, image: ImageInput, *, aligned: bool = False) -> Image.Image:
        """A sharper, upright RGB copy. The main face sets the scale; a photo without one is taken at its own."""
        pixels = load_image(image, MAX_PIXELS)
        if aligned:
            checked_crop(pixels, name_of(image))
        faces = [] if aligned else self.finder.detector.detect(pixels)
        pixels = self.deblurrer.photo(pixels, faces[0].landmarks if faces else None)
        picture = Image.fromarray(pixels)
        if profile := colour_profile(image):
            picture.info["icc_profile"] = profile
        return picture

    def embed_faces(
        self, faces: Sequence[Face], captions: Sequence[str | None] | None, attributes: bool = True
    ) -> Embeddings:
        """As `embed`, for faces that are already found. If `captions` is None, GPTFace writes them."""
        parts = []
        for first in range(0, len(faces), BATCH):
            batch = faces[first : first + BATCH]
            features = self.encoder.encode(crops_of(batch))
            texts = self.captioner.describe(features) if captions is None else captions[first : first + BATCH]
            vectors = self.fuser.fuse(features, texts) if self.fuses else features.vectors
            parts.append(part := Embeddings.of(batch, vectors, texts, self.fingerprint))
            part.details["damage"] = features.damage
            if attributes:
                part.details["attributes"] = self.attributes.estimate(features)
        return Embeddings.joined(parts)

    def _vectors(self, features: Features, texts: Sequence[str | None]) -> np.ndarray:
        """Without a fusion, a text is refused and not passed over."""
        return self.fuser.fuse(features, texts) if self.fuses or any(map(has_text, texts)) else features.vectors
