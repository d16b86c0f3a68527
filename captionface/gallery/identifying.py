"""Name the faces of photos and videos that need not be in the gallery."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from captionface.errors import ImageError
from captionface.faces.finder import BATCH, Box, Face, InputOptions
from captionface.gallery.browsing import rounded
from captionface.gallery.entries import embed_found
from captionface.gallery.known import KnownPeople
from captionface.gallery.record import StoredFace, vectors_of
from captionface.gallery.tracking import follow_faces
from captionface.io.folders import VIDEO_SUFFIXES
from captionface.io.images import ImageInput, Images, expand
from captionface.io.video import is_video
from captionface.pipeline import CaptionFace

Found = tuple[str, list[StoredFace]]  # an input's name, and its faces


@dataclass(frozen=True)
class Identification:
    """Who a face is.

    Attributes:
        image: The photo or video.
        index: Its position among the inputs, with each folder replaced by its files.
        box: x1, y1, x2, y2 in the upright photo.
        person: The name, or None if the face matches nobody who has one.
        score: The cosine to that person, or else to the nearest one. None if there is nobody to compare it with.
        threshold: What that score had to exceed.
        group: The id of the person that it matches, who may have no name.
        reason: Why it has no name, where a low score is not the cause.
        time: In a video, the second of the track's best frame, which the box is in.
        start: The second at which the track begins.
        end: The second at which it ends.
    """

    image: str
    index: int
    box: Box
    person: str | None
    score: float | None
    threshold: float | None
    group: int | None
    reason: str | None
    time: float | None
    start: float | None
    end: float | None


def identify(
    model: CaptionFace, known: Callable[[], KnownPeople], images: Images, options: InputOptions
) -> Iterator[Identification]:
    """Do `Gallery.identify`. `known` returns the gallery's people as they are now."""
    inputs = enumerate(expand(images, also=() if options.aligned else VIDEO_SUFFIXES))
    for videos, run in groupby(inputs, lambda item: is_video(item[1])):
        for index, (image, faces) in (_videos if videos else _photos)(model, run, options):
            people, severity = known(), np.array([face.damage for face in faces])
            reasons = model.thresholds.assess(vectors_of(faces), severity).reasons
            for face, (best, match), why in zip(faces, people.assign(faces), reasons, strict=True):
                if best and best.margin > 0 and not match:
                    why = "is seen together with a face that is more like that person"
                group = best.person if best and match else None
                score, threshold = (best.score, best.threshold) if best else (None, None)
                reason = why and f"the face {why}"
                where, when = (image, index, rounded(face.box)), (face.time, face.since, face.until)
                yield Identification(*where, people.names.get(group), score, threshold, group, reason, *when)


def _videos(
    model: CaptionFace, inputs: Iterable[tuple[int, ImageInput]], options: InputOptions
) -> Iterator[tuple[int, Found]]:
    for index, video in inputs:
        try:
            faces = follow_faces(model, path := os.fspath(video))  # type: ignore[arg-type]
        except ImageError as error:
            options.fail(error)
        else:
            yield index, (path, [face for face in faces if face.main or options.face == "all"])


def _photos(
    model: CaptionFace, inputs: Iterable[tuple[int, ImageInput]], options: InputOptions
) -> Iterator[tuple[int, Found]]:
    indices: list[int] = []
    waiting: dict[int, Sequence[Face]] = {}

    def images() -> Iterator[ImageInput]:
        for index, image in inputs:
            indices.append(index)
            yield image

    def embedded() -> Iterator[tuple[int, Found]]:
        rows = iter(embed_found(model, [face for faces in waiting.values() for face in faces]))
        yield from [(index, (faces[0].image, [next(rows) for _ in faces])) for index, faces in waiting.items()]
        waiting.clear()

    for count, found in enumerate(model.finder.find_each(images(), options)):
        if isinstance(found, ImageError):
            options.fail(found)
        else:
            waiting[indices[count]] = found
        if sum(map(len, waiting.values())) >= BATCH:
            yield from embedded()
    yield from embedded()
