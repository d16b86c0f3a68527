"""Compare two faces, and show where the models look."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Form

from captionface.explain.explanation import FaceMaps, overlaid
from captionface.faces.finder import Box
from captionface.pipeline import Verdict
from captionface.ui.routes.common import Current, FormText
from captionface.ui.routes.uploads import FaceNumber, Photo, chosen_face, picture_url, read

CLOSE = 0.05  # of a score to its threshold

router = APIRouter(tags=["Photos"])


@dataclass(frozen=True, kw_only=True)
class Compared(Verdict):
    """A verdict, with each face's box. `close` is within 0.05 of the threshold."""

    boxes: list[Box]
    close: bool


@dataclass(frozen=True)
class Maps:
    """An aligned face with its Grad-CAM maps, and the map of each phrase of its caption, as JPEG data URLs."""

    face: str
    encoder: str
    captionface: str | None
    caption: str | None
    phrases: dict[str, str]


@router.post("/verify")
def verify(
    session: Current,
    a: Photo,
    b: Photo,
    face_a: FaceNumber = None,
    face_b: FaceNumber = None,
    text_a: FormText = "",
    text_b: FormText = "",
    far: Annotated[float, Form(description="The share of strangers' pairs that may match: 0.00001 to 0.01")] = 1e-4,
) -> Compared:
    """Say whether two faces are one person's."""
    with session.model() as model:
        faces = chosen_face(model, read(a), face_a), chosen_face(model, read(b), face_b)
        verdict = model.verify(*faces, text_a, text_b, far=far)
    close = not verdict.reason and abs(verdict.score - verdict.threshold) < CLOSE
    return Compared(**vars(verdict), boxes=[face.box for face in faces], close=close)


@router.post("/explain")
def explain(
    session: Current,
    a: Photo,
    b: Photo,
    face_a: FaceNumber = None,
    face_b: FaceNumber = None,
    text_a: FormText = "",
    text_b: FormText = "",
) -> list[Maps]:
    """Show what raises the score on each of two faces. Without `text_a`, the first face's caption is GPTFace's."""
    with session.model() as model:
        first, second = chosen_face(model, read(a), face_a), chosen_face(model, read(b), face_b)
        result = model.explain(first, text_a, second, against_text=text_b)
    sides = (result.face, result.caption, result.phrases), (result.against, result.against_text, result.against_phrases)
    return [_maps(face, caption, phrases) for face, caption, phrases in sides if face]


def _maps(face: FaceMaps, caption: str | None, phrases: dict[str, np.ndarray]) -> Maps:
    def drawn(values: np.ndarray) -> str:
        return picture_url(overlaid(face.crop, values))

    fused = None if face.captionface is None else drawn(face.captionface)
    located = {phrase: drawn(values) for phrase, values in phrases.items()}
    return Maps(picture_url(face.crop), drawn(face.encoder), fused, caption, located)
