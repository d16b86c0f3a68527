"""The Python API of CaptionFace."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.data.captions import GivenCaptions
from captionface.errors import DataError, UsageError, WeightsError
from captionface.faces.finder import Choice, OnError, crops_of
from captionface.faces.load import ImageInput, Images
from captionface.model.fuser import Fuser, has_text
from captionface.model.thresholds import Thresholds, check_far, kind_of_pair, quality_of
from captionface.runtime.files import sha256, staged
from captionface.runtime.trained import Folder, trained_file
from gptface.captioner import GPTFace

Captions = Literal["none", "generated"] | str | os.PathLike[str] | Mapping[str, str]


@dataclass(frozen=True)
class Verdict:
    score: float
    threshold: float
    far: float
    match: bool
    faces_in_images: tuple[int, int]  # the main face of each was compared


@dataclass(frozen=True)
class Embeddings:
    paths: list[str]
    boxes: np.ndarray  # float32 [faces, 4]
    embeddings: np.ndarray  # float32 [faces, width], of unit length
    captions: list[str | None]
    faces_in_image: list[int]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `paths`, `boxes` and `embeddings` as an .npz file that loads without pickle."""
        with staged(Path(path)) as stage, stage.open("wb") as file:
            np.savez(file, paths=np.array(self.paths, str), boxes=self.boxes, embeddings=self.embeddings)


class CaptionFace:
    """Embeds and compares faces. Models are loaded when they are first needed. Use one object for each thread."""

    def __init__(self, device: str = "cpu", weights: Folder = None) -> None:
        self.captioner = GPTFace(device, weights)
        self.finder, self.encoder = self.captioner.finder, self.captioner.encoder
        self.weights_file = trained_file("captionface.safetensors", weights)
        self._thresholds_file, self._device = trained_file("thresholds.json", weights), device

    @cached_property
    def fuser(self) -> Fuser:
        return Fuser(self.weights_file, self.encoder.branch_file, self._device)

    @cached_property
    def thresholds(self) -> Thresholds:
        thresholds = Thresholds.load(self._thresholds_file)
        if thresholds.weights != sha256(self.weights_file):
            folder = self.weights_file.parent
            raise WeightsError(f"{folder}: no thresholds for these weights; run captionface calibrate CELEBA {folder}")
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
        """Whether the main faces of two images show one person, at a false accept rate of `far`."""
        check_far(far)
        (first,), (second,) = (self.finder.find(image, aligned=aligned) for image in (a, b))
        features = self.encoder.encode(crops_of([first, second]))
        vectors = self.fuser.fuse(features, [text_a, text_b])
        qualities = quality_of(features.damage)
        threshold = self.thresholds.at(
            far, kind_of_pair(qualities[0], qualities[1], has_text(text_a) + has_text(text_b))
        )
        score = float(np.clip(vectors[0] @ vectors[1], -1, 1))
        return Verdict(score, threshold, far, score > threshold, (first.faces_in_image, second.faces_in_image))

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
        if encoder_only and captions != "none":
            raise UsageError("the encoder alone takes no captions")
        given = None
        if captions not in ("none", "generated"):
            given = GivenCaptions(captions) if isinstance(captions, Mapping) else GivenCaptions.read(Path(captions))
        paths, boxes, counts, vectors = [], [], [], []
        said: list[str | None] = []
        for faces in self.finder.batches(images, face, aligned, on_error):
            texts: Sequence[str | None] = [given.get(f.image) if given and f.is_main else None for f in faces]
            if encoder_only:
                vectors.append(self.encoder.frozen(crops_of(faces))[0])
            else:
                features = self.encoder.encode(crops_of(faces))
                if captions == "generated":
                    texts = self.captioner.describe(features)
                vectors.append(self.fuser.fuse(features, texts))
            paths += [f.image for f in faces]
            boxes += [f.box for f in faces]
            counts += [f.faces_in_image for f in faces]
            said += texts
        if given and paths and all(text is None for text in said):
            raise DataError(f"{'captions' if isinstance(captions, Mapping) else captions}: names none of the photos")
        embeddings = np.concatenate(vectors) if vectors else np.zeros((0, 0), np.float32)
        return Embeddings(paths, np.array(boxes, np.float32).reshape(-1, 4), embeddings, said, counts)
