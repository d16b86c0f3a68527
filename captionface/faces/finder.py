"""From inputs to batches of aligned faces."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np

from captionface.errors import ImageError, NoFaceError, OnError, UsageError, raise_it
from captionface.faces.align import SIZE, TEMPLATE, Cut, align
from captionface.faces.detect import Detection, Detector
from captionface.faces.frame import ALIGNED_BOX, frame_matrix, framed
from captionface.faces.load import ImageInput, Images, expand, file_digest, load_image, name_of

Box = tuple[float, float, float, float]  # x1, y1, x2, y2 in the upright photo
Choice = Literal["main", "all"]

BATCH = 32


@dataclass(frozen=True)
class Face:
    image: str
    digest: bytes  # the SHA-256 of its file, or of its pixels if it has none
    aligned: bool  # whether it was taken as an aligned crop
    box: Box
    landmarks: np.ndarray  # [5, 2]
    crop: np.ndarray  # aligned, uint8 RGB [112, 112, 3]
    is_main: bool
    faces_in_image: int
    photo_size: tuple[int, int] = (SIZE, SIZE)  # width and height
    regions: dict[Cut, np.ndarray] = field(default_factory=dict)  # further crops that were asked for
    frame: np.ndarray | None = None  # likewise

    @property
    def frame_matrix(self) -> np.ndarray:
        return frame_matrix(ALIGNED_BOX if self.aligned else self.box)


class FaceFinder:
    def __init__(self, device: str = "cpu") -> None:
        self._device = device

    @cached_property
    def detector(self) -> Detector:
        return Detector(self._device)

    def find(
        self,
        image: ImageInput,
        face: Choice = "main",
        aligned: bool = False,
        cuts: Sequence[Cut] = (),
        frame: bool = False,
    ) -> list[Face]:
        """The main face, or all faces with the main one first. Raises ImageError if there is none."""
        check_choice(face)
        name, digest, pixels = name_of(image), file_digest(image), load_image(image)
        digest = digest or hashlib.sha256(pixels.tobytes()).digest()
        if aligned and not np.ptp(checked_crop(pixels, name), axis=(0, 1)).any():
            raise NoFaceError(f"{name}: blank, so it shows no face")
        found = [Detection(np.array([0.0, 0.0, SIZE, SIZE]), TEMPLATE, 1)] if aligned else self.detector.detect(pixels)
        if not found:
            raise NoFaceError(f"{name}: no face found")
        faces = []
        for one in found if face == "all" else found[:1]:
            box, crop = tuple(one.box.round(1).tolist()), pixels if aligned else align(pixels, one.landmarks)
            size, regions = (pixels.shape[1], pixels.shape[0]), {cut: cut(pixels, one.landmarks) for cut in cuts}
            made = Face(name, digest, aligned, box, one.landmarks, crop, one is found[0], len(found), size, regions)
            faces.append(replace(made, frame=framed(pixels, made.frame_matrix)) if frame else made)
        return faces

    def batches(
        self,
        images: Images,
        face: Choice,
        aligned: bool,
        on_error: OnError | None,
        cuts: Sequence[Cut] = (),
        frame: bool = False,
    ) -> Iterator[list[Face]]:
        """The faces of images and folders. A bad input is raised or, with `on_error`, passed to it and skipped."""

        def faces() -> Iterator[Face]:
            for image in expand(images):
                try:
                    yield from self.find(image, face, aligned, cuts, frame)
                except ImageError as error:
                    (on_error or raise_it)(error)

        stream = faces()
        while batch := list(islice(stream, BATCH)):
            yield batch


def checked_crop(pixels: np.ndarray, name: str) -> np.ndarray:
    if pixels.shape[:2] != (SIZE, SIZE):
        raise ImageError(f"{name}: an aligned crop is {SIZE}×{SIZE}, not {pixels.shape[1]}×{pixels.shape[0]}")
    return pixels


def check_choice(face: str) -> None:
    if face not in ("main", "all"):
        raise UsageError(f"face must be 'main' or 'all', not {face!r}")


def crops_of(faces: Sequence[Face]) -> np.ndarray:
    return np.stack([face.crop for face in faces])


def frames_of(faces: Sequence[Face]) -> tuple[np.ndarray, np.ndarray]:
    """The frames of faces that were found with them, and the matrices that cut them."""
    return np.array([face.frame for face in faces]), np.array([face.frame_matrix for face in faces])
