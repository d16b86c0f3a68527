"""The Python API of CaptionFace."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

import numpy as np
from PIL import Image

from captionface.console import note
from captionface.detection import DetectedFace, detected
from captionface.encoders.routing import Features
from captionface.encoders.source import DEFAULT, DEFAULT_SOURCE
from captionface.errors import DataError, OnError, UsageError, WeightsError
from captionface.faces.align import SIZE
from captionface.faces.detect import detector_files
from captionface.faces.finder import BATCH, Choice, Face, InputOptions, checked_crop, crops_of
from captionface.frontend import FrontEnd
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.predictor import BRANCH_OF_0_1_0, Fuser, has_text
from captionface.fusion.thresholds import NEVER, QUALITIES, Thresholds, check_far
from captionface.io.files import canonical_path, digest
from captionface.io.images import (
    ImageInput,
    Images,
    colour_profile,
    each_input,
    is_path,
    load_image,
    name_of,
    rereadable,
)
from captionface.io.labels import read_labels
from captionface.runtime.trained import SHIPPED, Folder, trained_file
from captionface.runtime.weights import MINILM
from captionface.tasks.analysis import Analysis, Analyzer, chosen_parts
from captionface.tasks.base import View, own_weights
from captionface.tasks.deblur.predictor import MAX_PIXELS, Deblurrer
from captionface.tasks.portrait.analyzer import PortraitAnalyzer
from captionface.tasks.portrait.predictor import portraits_of

if TYPE_CHECKING:
    from torch import nn

    from captionface.explain.explainer import Explainer
    from captionface.explain.explanation import Explanation
    from gptface.predictor import GPTFace

PREPROCESSING = 2  # a change to loading, alignment or routing that moves the vectors must raise this

Captions = Literal["none", "generated"] | str | os.PathLike[str] | Mapping[str, str] | Sequence[str | None]


@dataclass(frozen=True)
class Verdict:
    """Whether two faces are one person's.

    Attributes:
        score: The cosine of their vectors.
        threshold: What the score must exceed. It is higher for faces that score high with many impostors.
        far: The false accept rate that the threshold is set for, or the lowest that its calibration supports.
        match: Whether the score exceeds the threshold.
        faces_in_images: How many faces each image shows. The main ones were compared.
        reason: Why there can be no match whatever the score, or None.
        qualities: Of the two faces, which choose the threshold: "good", "fair", "poor" or "bad".
    """

    score: float
    threshold: float
    far: float
    match: bool
    faces_in_images: tuple[int, int]
    reason: str | None = None
    qualities: tuple[str, ...] = ()


class CaptionFace:
    """Embeds and compares faces. Models are loaded when they are first needed. Use one object for each thread.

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
        self.analyzer = Analyzer(front_end)
        self._thresholds_file = trained_file("thresholds.json", front_end.weights)
        # The shipped fusion is SFace's. Another encoder stands alone until a fusion is trained on it.
        file = front_end.weights_file("captionface")
        self.fusion_file = file if self.encoder.source is DEFAULT_SOURCE or file.parent != SHIPPED else None

    @cached_property
    def fuser(self) -> Fuser | None:
        """The trained fusion, or None if the encoder has none. Raises WeightsError if its weights do not fit."""
        if self.fusion_file is None:
            return None
        return Fuser(self.fusion_file, self.encoder, self.front_end.device, self.front_end.weights)

    def require_fuser(self) -> Fuser:
        """Return the trained fusion. Raises UsageError if the encoder has none."""
        if self.fuser is None:
            name = self.encoder.source.name
            raise UsageError(f"no fusion of faces and captions is trained on {name}; see captionface train captionface")
        return self.fuser

    @cached_property
    def captioner(self) -> GPTFace:
        """GPTFace on the same front end. Only generated captions need it."""
        from gptface.predictor import GPTFace

        return GPTFace(front_end=self.front_end)

    @cached_property
    def appearance(self) -> PortraitAnalyzer:
        """The appearance model, which `analyze` runs too."""
        return cast(PortraitAnalyzer, self.analyzer.task("portrait"))

    @cached_property
    def deblurrer(self) -> Deblurrer:
        """The deblurring network."""
        return Deblurrer(self.front_end.weights_file("deblur"), self.front_end.device)

    @cached_property
    def explainer(self) -> Explainer:
        """The maker of Grad-CAM maps. It loads PyTorch."""
        from captionface.explain.explainer import Explainer  # which needs PyTorch

        return Explainer(self.encoder, self.fuser)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that two models share only if their vectors and estimates may be mixed."""
        encoders = MINILM.files[MINILM.main_file], self.encoder.key, self.encoder.default.key
        appearance = self.front_end.weights_file("portrait"), own_weights(self.front_end, "attributes")
        return digest(PREPROCESSING, *detector_files(self.front_end.weights), *encoders, self.fusion_file, *appearance)

    @cached_property
    def width(self) -> int:
        """The number of coordinates in this model's vectors."""
        return self.vectors(self.encoder.encode(np.zeros((1, SIZE, SIZE, 3), np.uint8))).shape[1]

    @cached_property
    def scores_from(self) -> str:
        """A hash of the encoder and the fusion, which thresholds must have been calibrated for."""
        return digest(self.fuser.path, self.encoder.key) if self.fuser else self.encoder.key

    @cached_property
    def thresholds(self) -> Thresholds:
        """The match thresholds. Raises WeightsError if they were calibrated for other weights or another encoder."""
        thresholds = Thresholds.load(self._thresholds_file)
        if thresholds.weights == digest(self.encoder.source.identity, BRANCH_OF_0_1_0) and not self.fusion_file:
            note(f"{self._thresholds_file}: is from release 0.1.0, whose detector differed; calibrate again")
        elif thresholds.weights != self.scores_from:
            folder, name = self.front_end.weights or "FOLDER", self.encoder.source.name
            option = "" if self.encoder.source is DEFAULT_SOURCE else f" --encoder {name}"
            raise WeightsError(
                f"{self.fusion_file or name}: has no thresholds; run captionface evaluate calibrate "
                f"DATA {folder}{option}, and pass --weights {folder}"
            )
        return thresholds

    def detect(self, images: Images, *, face: Choice = "all", on_error: OnError | None = None) -> list[DetectedFace]:
        """Find and align faces. Only the detector is loaded.

        Args:
            images: An image, a folder, or several of them.
            face, on_error: As `InputOptions` holds them.

        Returns:
            The chosen faces of each photo, with the main one first.

        Raises:
            ImageError: Without `on_error`, an image cannot be read or shows no face.
        """
        batches = self.finder.batches(images, InputOptions(face, on_error=on_error))
        return [detected(found) for batch in batches for found in batch]

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write one ONNX file from aligned faces to their embeddings without captions, and what a verdict needs.

        Args:
            path: It ends in .onnx, and replaces only an earlier export.

        Raises:
            UsageError: The path is refused, the encoder cannot be traced, or the fusion has auxiliary encoders.
        """
        from captionface.nn.export import export_onnx  # which needs PyTorch

        export_onnx(self, Path(path))

    def verify(
        self,
        a: ImageInput | Face,
        b: ImageInput | Face,
        text_a: str | None = None,
        text_b: str | None = None,
        *,
        far: float = 1e-4,
        aligned: bool = False,
    ) -> Verdict:
        """Say whether the main faces of two images show one person.

        Args:
            a, b: Paths, bytes, open files, PIL images, RGB arrays or tensors; or a `Face` that was found.
            text_a, text_b: Descriptions of the faces, if there are any.
            far: The share of impostor pairs that may match, from 1e-5 to 1e-2.
            aligned: Whether the images are aligned 112×112 crops.

        Returns:
            The verdict. A face that cannot support one, such as an infant's or a cartoon, matches nobody.

        Raises:
            ImageError: An image cannot be read, or shows no face.
            UsageError: `far` is out of range.
            WeightsError: The weights have no thresholds.
        """
        check_far(far)
        (first, second), features, vectors = self._embed_main([a, b], [text_a, text_b], InputOptions(aligned=aligned))
        captions = has_text(text_a) + has_text(text_b)
        assessed = self.thresholds.assess(vectors, features.severity)
        threshold = float(self.thresholds.between(assessed.take([0]), assessed.take([1]), far, captions)[0, 0])
        score = float(np.clip(vectors[0] @ vectors[1], -1, 1))
        reasons = [
            f"the face in {f.image} {why}" for f, why in zip((first, second), assessed.reasons, strict=True) if why
        ]
        if threshold >= NEVER and not reasons:
            reasons = ["the faces show too little to be told from strangers' at this false accept rate"]
        counts, far = (first.faces_in_image, second.faces_in_image), self.thresholds.claimed(far)
        reason, qualities = "; ".join(dict.fromkeys(reasons)) or None, tuple(QUALITIES[q] for q in assessed.qualities)
        return Verdict(score, threshold, far, score > threshold, counts, reason, qualities)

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
        """Make a unit vector for each chosen face.

        Args:
            images: An image, a folder, or several of them.
            captions: "none", "generated", a labels file, a mapping from path to text, or a list with a text or None for
                each input. A given caption describes its photo's main face.
            encoder_only: Whether to return the published encoder's own vectors.
            face, aligned, on_error: As `InputOptions` holds them.

        Returns:
            An entry for each face, with the position of its input in `indices`.

        Raises:
            ImageError: Without `on_error`, an image cannot be read or shows no face.
            DataError: The labels file is malformed, or the captions name none of the photos.
            UsageError: There is no fusion to read captions, or their list does not fit the inputs.
        """
        mode = captions if isinstance(captions, str) and captions in ("none", "generated") else "given"
        if (encoder_only or not self.fusion_file) and mode != "none":
            raise UsageError(f"the encoder alone takes no captions{'' if encoder_only else '; train a fusion on it'}")
        by_path: dict[str, str | None] = {}
        by_index: list[str | None] = []
        if isinstance(captions, Mapping):
            by_path = {canonical_path(path): text for path, text in captions.items()}
        elif not isinstance(captions, str | os.PathLike):
            images = _one_for_each(images, by_index := list(captions))
        elif mode == "given":
            labels = read_labels(Path(captions), columns=("image", "caption"))
            by_path = {place: label.caption for place, label in labels.items()}

        def given(face: Face) -> str | None:
            if by_index:
                return by_index[face.index]
            return by_path.get(canonical_path(face.image)) if by_path else None

        def embedded(faces: list[Face]) -> Embeddings:
            texts = [given(face) if face.is_main else None for face in faces]
            if encoder_only:
                return Embeddings.of(faces, self.encoder.baseline(crops_of(faces))[0], texts, "")
            return self.embed_faces(faces, None if mode == "generated" else texts)

        result = Embeddings.joined(map(embedded, self.finder.batches(images, InputOptions(face, aligned, on_error))))
        if by_path and result.paths and all(text is None for text in result.captions):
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
        """Estimate the appearance of faces. Only the models that the parts need are loaded.

        Args:
            images: An image, a folder, or several of them.
            only: The parts to estimate, such as "age". By default all, apart from race.
            race: Whether to estimate race too.
            region: "face", or "periocular" to read age and gender from the eyes alone.
            face, aligned, on_error: As `InputOptions` holds them.

        Returns:
            A result for each chosen face.

        Raises:
            ImageError: Without `on_error`, an image cannot be read or shows no face.
            UsageError: A part is unknown, or the region does not give it.
        """
        parts = chosen_parts(only, race, region)
        return list(self.analyzer.stream(images, parts, region, InputOptions(face, aligned, on_error)))

    def explain(
        self,
        image: ImageInput | Face,
        text: str | None = None,
        against: ImageInput | Face | None = None,
        *,
        against_text: str | None = None,
        aligned: bool = False,
    ) -> Explanation:
        """Show where the models look on the main face, by itself or in its similarity to another.

        Args:
            image: The photo, or a `Face` that was found.
            text: A description to fuse in, as in `verify`. Without one, the phrases are those of GPTFace's caption.
            against: The other photo or face.
            against_text: Its description.
            aligned: Whether the images are aligned 112×112 crops.

        Returns:
            The maps, which can draw themselves.

        Raises:
            ImageError: An image cannot be read, or shows no face.
            UsageError: The encoder has no convolutional maps, or no fusion to read a text.
        """
        images = [image] if against is None else [image, against]
        texts = [one if has_text(one) else None for one in (text, against_text)][: len(images)]
        faces, features, vectors = self._embed_main(images, texts, InputOptions(aligned=aligned))
        caption, first = texts[0], features.take(slice(1))
        if not caption and self.fuser:
            (caption,) = self.captioner.describe(first, estimates=self.estimates(faces[:1], first))
        return self.explainer.explain(faces, features, vectors, texts, caption)

    def deblur(self, image: ImageInput, *, aligned: bool = False) -> Image.Image:
        """Sharpen a photo. Its main face sets the scale, and a photo without one is taken at its own.

        Args:
            image: The photo.
            aligned: Whether it is an aligned 112×112 crop.

        Returns:
            An upright RGB copy, with the photo's colour profile.

        Raises:
            ImageError: The image cannot be read, or is too large.
        """
        pixels = load_image(image := rereadable(image), MAX_PIXELS)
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
        """Embed faces that are already found.

        Args:
            faces: Any number of them.
            captions: A text or None for each; or None to have GPTFace write them, in the grammar that the fusion knows.
            attributes: Whether to estimate their appearance too, which a gallery needs.

        Returns:
            An entry for each face.
        """
        parts = []
        for first in range(0, len(faces), BATCH):
            batch = faces[first : first + BATCH]
            features = self.encoder.encode(crops_of(batch))
            estimates = self.estimates(batch, features) if attributes or captions is None else None
            if captions is None:
                texts: Sequence[str | None] = self.captioner.describe(features, style="celeba", estimates=estimates)
            else:
                texts = captions[first : first + BATCH]
            vectors = self.vectors(features, texts)
            parts.append(part := Embeddings.of(batch, vectors, texts, self.fingerprint))
            part.details["damage"] = features.severity
            if estimates is not None:
                part.details["attributes"] = estimates
        return Embeddings.joined(parts)

    def estimates(self, faces: Sequence[Face], features: Features | None = None) -> np.ndarray:
        """Estimate how faces look. Captions, `analyze`, galleries and searches all read these numbers.

        Args:
            faces: At least one.
            features: The encoder's, if the faces are encoded already.

        Returns:
            Probabilities [faces, vocabulary.SIZE], with NaN for what a photo hides.
        """
        return self.appearance.estimates(portraits_of(faces), features or self.encoder.default.encode(crops_of(faces)))

    def vectors(self, features: Features, captions: Sequence[str | None] | None = None) -> np.ndarray:
        """Make the vectors that are compared.

        Args:
            features: Of faces that are already encoded.
            captions: A text or None for each face. They have no effect if the encoder has no fusion.

        Returns:
            Unit vectors [faces, width]: the fusion's, or else the encoder's.
        """
        return self.fuser.fuse(features, captions) if self.fuser else features.vectors

    def _embed_main(
        self, images: Sequence[ImageInput | Face], texts: Sequence[str | None], options: InputOptions
    ) -> tuple[list[Face], Features, np.ndarray]:
        """Each image's main face, features and vector. A text is refused if there is no fusion to read it."""
        faces = [image if isinstance(image, Face) else self.finder.find(image, options)[0] for image in images]
        if any(map(has_text, texts)):
            self.require_fuser()
        features = self.encoder.encode(crops_of(faces))
        return faces, features, self.vectors(features, texts)


def _one_for_each(images: Images, captions: Sequence[str | None]) -> Iterator[ImageInput]:
    """Yield the inputs, and raise UsageError as soon as it is known that the captions do not pair up with them."""
    inputs, count = each_input(images), 0
    mismatch = UsageError(f"captions: a list needs one text or None for each input, and this one has {len(captions)}")
    texts = all(caption is None or isinstance(caption, str) for caption in captions)
    if not texts or (isinstance(inputs, Sized) and len(inputs) != len(captions)):
        raise mismatch
    for count, image in enumerate(inputs, 1):  # not made a list, since the caller may fill one array again and again
        if count > len(captions):
            raise mismatch
        if captions[count - 1] and is_path(image) and os.path.isdir(image):  # noqa: PTH112 (never raises)
            raise UsageError(f"{image}: a folder cannot have one caption; give a mapping from path to caption")
        yield image
    if count < len(captions):
        raise mismatch
