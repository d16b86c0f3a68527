"""From inputs to batches of aligned faces."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from threading import Semaphore
from typing import Literal

import numpy as np

from captionface.errors import CaptionFaceError, ImageError, NoFaceError, OnError, UsageError, raise_it
from captionface.faces.align import SIZE, TEMPLATE, Cut, align
from captionface.faces.detect import Detection, Detector, view_scale
from captionface.faces.frame import ALIGNED_BOX, FRAME, MARGIN, frame_matrix, framed
from captionface.faces.portrait import portrait
from captionface.io.images import (
    ImageInput,
    Images,
    each_input,
    expand,
    file_digest,
    is_path,
    load_image,
    load_reduced,
    name_of,
    rereadable,
)
from captionface.runtime.threads import in_order
from captionface.runtime.trained import Folder

Box = tuple[float, float, float, float]  # x1, y1, x2, y2 in the upright photo
Choice = Literal["main", "all"]

BATCH = 32
HEAVY = 30_000_000  # pixels; no more than two larger photos are searched at once


@dataclass(frozen=True)
class Face:
    """A face that was found in a photo, with the crops that the models read.

    Attributes:
        image: The photo's path, or "<array>" or "<image>" if it has none.
        digest: The SHA-256 of its file, or of its pixels if it has none.
        aligned: Whether the photo was taken as an aligned crop.
        box: In the upright photo.
        landmarks: The eyes, the nose tip and the mouth's corners [5, 2], in the upright photo.
        crop: The aligned face, uint8 RGB [112, 112, 3].
        is_main: Whether it is the photo's large, central face.
        faces_in_image: How many faces the photo shows.
        photo_size: The upright photo's width and height.
        regions: The portrait, and the further crops that `InputOptions.cuts` asked for.
        frame: The square around the box, if `InputOptions.frame` asked for it.
        index: The position of its input among those given to `FaceFinder.batches`. A folder is one input.
        confidence: The detector's, from 0 to 1.
    """

    image: str
    digest: bytes
    aligned: bool
    box: Box
    landmarks: np.ndarray
    crop: np.ndarray
    is_main: bool
    faces_in_image: int
    photo_size: tuple[int, int] = (SIZE, SIZE)
    regions: dict[Cut, np.ndarray] = field(default_factory=dict)
    frame: np.ndarray | None = None
    index: int = 0
    confidence: float = 1.0

    @property
    def frame_matrix(self) -> np.ndarray:
        """The affine transform from the photo to the face's frame."""
        return frame_matrix(ALIGNED_BOX if self.aligned else self.box, landmarks=self.landmarks)


@dataclass(frozen=True)
class InputOptions:
    """How images become faces.

    Attributes:
        face: "main" for the large, central face of each photo, or "all".
        aligned: Whether the images are aligned 112×112 crops, so that nothing is detected.
        on_error: Is given each bad input of a batch, which is then skipped. By default the error is raised.
        cuts: Further crops to make of each face, for `Face.regions`.
        frame: Whether to cut `Face.frame`.

    Raises:
        UsageError: `face` is neither of its two values.
    """

    face: Choice = "main"
    aligned: bool = False
    on_error: OnError | None = None
    cuts: Sequence[Cut] = ()
    frame: bool = False

    def __post_init__(self) -> None:
        if self.face not in ("main", "all"):
            raise UsageError(f"face must be 'main' or 'all', not {self.face!r}")

    def fail(self, error: CaptionFaceError) -> None:
        """Pass a bad input's error to `on_error`, or raise it."""
        (self.on_error or raise_it)(error)


class FaceFinder:
    """Loads photos, and finds and aligns their faces. `device` and `weights` are the `Detector`'s."""

    def __init__(self, device: str = "cpu", weights: Folder = None) -> None:
        self._device, self._weights, self._heavy = device, weights, Semaphore(2)

    @cached_property
    def detector(self) -> Detector:
        """The detector, which is loaded on first use."""
        return Detector(self._device, self._weights)

    def find(self, image: ImageInput, options: InputOptions = InputOptions()) -> list[Face]:
        """Find and align the faces of one image.

        Args:
            image: Any single input.
            options: Which faces and crops are wanted. `on_error` is not used.

        Returns:
            The main face, or all faces with the main one first.

        Raises:
            ImageError: The image cannot be read. It is a `NoFaceError` if it shows no face.
        """
        image = rereadable(image)
        name, digest, aligned = name_of(image), file_digest(image), options.aligned
        pixels, scale, size = load_reduced(image, (lambda *_: 1.0) if aligned else view_scale)
        digest = digest or hashlib.sha256(pixels.tobytes()).digest()
        if aligned and not np.ptp(checked_crop(pixels, name), axis=(0, 1)).any():
            raise NoFaceError(f"{name}: blank, so it shows no face")
        found = [Detection(np.array([0.0, 0.0, SIZE, SIZE]), TEMPLATE, 1)] if aligned else self.detector.glance(pixels)
        found, chosen = [one.scaled(1 / scale) for one in found], slice(None if options.face == "all" else 1)
        with self._heavy if size[0] * size[1] > HEAVY else nullcontext():
            if scale < 1 and not (found and all(_is_sharp(one.box * scale) for one in found[chosen])):
                pixels, scale = load_image(image), 1.0
            if not (found := found or self.detector.search(pixels)):
                raise NoFaceError(f"{name}: no face found")
        faces = []
        for one in found[chosen]:
            box, points = tuple(one.box.clip(0, size * 2).round(1).tolist()), one.landmarks * scale
            crop = pixels if aligned else align(pixels, points)
            regions = {cut: cut(pixels, points) for cut in {portrait, *options.cuts}}
            made = Face(name, digest, aligned, box, one.landmarks, crop, one is found[0], len(found), size, regions)
            if options.frame:
                made = replace(made, frame=framed(pixels, made.frame_matrix / [scale, scale, 1]))
            faces.append(replace(made, confidence=float(one.score)))
        return faces

    def all_frames(self, image: ImageInput) -> list[Face]:
        """Return every face of an image with its frame, or an empty list. Raises ImageError if it cannot be read."""
        try:
            return self.find(image, InputOptions("all", frame=True))
        except NoFaceError:
            return []

    def find_each(self, images: Iterable[ImageInput], options: InputOptions) -> Iterator[list[Face] | ImageError]:
        """Yield what `find` returns or raises for each image, in their order, working on all cores."""

        def attempt(image: ImageInput) -> list[Face] | ImageError:
            try:
                return self.find(image, options)
            except ImageError as error:
                return error.with_traceback(None)  # whose frames would keep the photo in memory

        def ready() -> Iterator[ImageInput]:
            for image in images:
                _ = options.aligned or self.detector  # loaded in this thread, which is the one that hears Ctrl-C
                yield image

        # The caller may close a picture, or fill an array anew, as soon as the next one is asked for.
        return in_order(attempt, ready(), lasts=is_path)

    def batches(self, images: Images, options: InputOptions) -> Iterator[list[Face]]:
        """Find the faces of images and folders.

        Args:
            images: An input or several.
            options: Which faces and crops are wanted, and what becomes of a bad input.

        Yields:
            Up to `BATCH` faces at a time, in the order of the inputs and with their `index`.

        Raises:
            ImageError: Without `on_error`, an image cannot be read or shows no face.
        """
        indices: deque[int] = deque()  # of the photos that are being searched

        def photos() -> Iterator[ImageInput]:
            for index, item in enumerate(each_input(images)):
                for photo in expand([item]):
                    indices.append(index)
                    yield photo

        def faces() -> Iterator[Face]:
            for found in self.find_each(photos(), options):
                index = indices.popleft()
                if isinstance(found, ImageError):
                    found.index = index
                    options.fail(found)
                else:
                    yield from (replace(face, index=index) for face in found)

        stream = faces()
        while batch := list(islice(stream, BATCH)):
            yield batch


def _is_sharp(box: np.ndarray) -> bool:
    """Whether a face of this size fills its crops without being enlarged much."""
    return bool(max(box[2:] - box[:2]) >= FRAME / MARGIN)


def checked_crop(pixels: np.ndarray, name: str) -> np.ndarray:
    """Return the pixels. Raises ImageError, with this name, if they are not the size of an aligned crop."""
    if pixels.shape[:2] != (SIZE, SIZE):
        raise ImageError(f"{name}: an aligned crop is {SIZE}×{SIZE}, not {pixels.shape[1]}×{pixels.shape[0]}")
    return pixels


def crops_of(faces: Sequence[Face]) -> np.ndarray:
    """Stack the faces' aligned crops [faces, 112, 112, 3]."""
    return np.stack([face.crop for face in faces])


def frames_of(faces: Sequence[Face]) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames of faces that were found with them, and the matrices that cut them."""
    return np.array([face.frame for face in faces]), np.array([face.frame_matrix for face in faces])
