"""A photo that a request sends, which stays in memory, and the numbers by which its faces are chosen."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from fastapi import File, Form, HTTPException, UploadFile

from captionface.errors import UsageError
from captionface.faces.finder import Box, Face, InputOptions
from captionface.gallery.pictures import compact_jpeg
from captionface.io.encoded import UNNAMED, Encoded
from captionface.pipeline import CaptionFace
from captionface.reports.page import data_url

MAX_PHOTO = 50_000_000  # bytes
REMEMBERED = 4  # photos whose faces are kept

Photo = Annotated[UploadFile, File(description="An image file of up to 50 MB")]
FaceNumber = Annotated[
    int | None, Form(ge=1, description="Which face, from 1 at the left. By default the large, central one.")
]


def read(photo: UploadFile) -> Encoded:
    """Return an upload as the library takes it. One that is too large is refused."""
    name = (photo.filename or UNNAMED)[:255]
    if (photo.size or 0) > MAX_PHOTO:
        raise HTTPException(413, f"{name}: larger than 50 MB. Choose a smaller copy")
    return Encoded(name, photo.file.read())


def left_to_right(box: Box) -> tuple[float, float]:
    """Return the key by which a photo's faces are numbered."""
    return box[0] + box[2], box[1]


def numbered_faces(model: CaptionFace, image: Encoded, options: InputOptions) -> list[Face]:
    """Return a photo's faces from left to right. Raises ImageError if it cannot be read or has none."""
    return sorted(model.finder.find(image, options), key=lambda face: left_to_right(face.box))


@lru_cache(REMEMBERED)
def faces_of(model: CaptionFace, image: Encoded) -> list[Face]:
    """Return the `numbered_faces` with their frames. The page sends a photo again for each question about it."""
    return numbered_faces(model, image, InputOptions("all", frame=True))


def chosen_face(model: CaptionFace, image: Encoded, number: int | None) -> Face:
    """Return the face with this number, or else the main one. Raises UsageError if the photo has fewer."""
    faces = faces_of(model, image)
    if number is None:
        return next(face for face in faces if face.is_main)
    if number > len(faces):
        raise UsageError(f"{image.name}: has no face {number}; its faces are numbered 1 to {len(faces)}")
    return faces[number - 1]


def picture_url(pixels: np.ndarray) -> str:
    """Return RGB pixels as a JPEG data URL."""
    return data_url(compact_jpeg(pixels), "jpeg")
