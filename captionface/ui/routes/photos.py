"""What the models say of each face of one photo: detect, caption, analyze and embed."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Query

from captionface.errors import NoFaceError
from captionface.faces.finder import Box, InputOptions
from captionface.fusion.predictor import has_text
from captionface.gallery.pictures import preview_scale
from captionface.io.images import load_reduced
from captionface.tasks.analysis import Analysis, chosen_parts, notable
from captionface.ui.routes.common import Current, FormText, Listed, Offset
from captionface.ui.routes.uploads import FaceNumber, Photo, chosen_face, faces_of, numbered_faces, picture_url, read

FACES, MAX_FACES = 24, 100  # that one request describes

FaceLimit = Annotated[int, Query(ge=1, le=MAX_FACES, description="The most faces that are wanted")]

router = APIRouter(tags=["Photos"])


@dataclass(frozen=True)
class DetectedFace:
    """A face's number from the left, its box x1, y1, x2, y2, and its five landmarks, in the upright photo."""

    number: int
    box: Box
    landmarks: list[tuple[float, float]]
    confidence: float
    main: bool
    picture: str | None


@dataclass(frozen=True)
class Detected:
    """A photo's faces, and its upright width and height. The pictures are JPEG data URLs."""

    faces: list[DetectedFace]
    size: tuple[int, int]
    picture: str | None


@dataclass(frozen=True)
class Captioned:
    """A face and what GPTFace wrote of it."""

    number: int
    box: Box
    caption: str


@dataclass(frozen=True, kw_only=True)
class Analyzed(Analysis):
    """A face's estimates, as `captionface analyze` gives them, and in `notable` its likely attributes in words."""

    number: int
    notable: list[str]


@dataclass(frozen=True)
class Embedded:
    """A face's unit vector. Only vectors with one `fingerprint` can be compared."""

    box: Box
    faces_in_image: int
    embedding: list[float]
    fingerprint: str


@router.post("/detect")
def detect(
    session: Current,
    photo: Photo,
    pictures: Annotated[bool, Form(description="Whether to send pictures of the photo and of each face")] = False,
) -> Detected:
    """Find every face, and number them from left to right. A photo without one gives an empty list."""
    image = read(photo)
    with session.model() as model:
        try:
            found = faces_of(model, image)
        except NoFaceError:
            found = []
    faces = [
        DetectedFace(
            number,
            face.box,
            [(x, y) for x, y in face.landmarks.astype(float).round(1).tolist()],
            face.confidence,
            face.is_main,
            picture_url(face.frame) if pictures and face.frame is not None else None,
        )
        for number, face in enumerate(found, 1)
    ]
    if found and not pictures:
        return Detected(faces, found[0].photo_size, None)
    pixels, _, size = load_reduced(image, preview_scale)
    return Detected(faces, size, picture_url(pixels) if pictures else None)


@router.post("/caption")
def caption(session: Current, photo: Photo, limit: FaceLimit = FACES, offset: Offset = 0) -> Listed[Captioned]:
    """Write a caption for each face."""
    with session.model() as model:
        found = faces_of(model, read(photo))
        faces = found[offset : offset + limit]
        texts = model.captioner.of_faces(faces) if faces else []
    numbered = enumerate(zip(faces, texts, strict=True), offset + 1)
    return Listed([Captioned(number, face.box, text) for number, (face, text) in numbered], len(found))


@router.post("/analyze")
def analyze(
    session: Current,
    photo: Photo,
    only: Annotated[list[str] | None, Form(description="A part to estimate, such as age. By default all.")] = None,
    limit: FaceLimit = FACES,
    offset: Offset = 0,
) -> Listed[Analyzed]:
    """Estimate each face's age, gender, attributes, keypoints, expression and mask. Race is not estimated."""
    parts = chosen_parts(only, False, "face")
    with session.model() as model:
        found = numbered_faces(model, read(photo), model.analyzer.with_crops(InputOptions("all"), parts, "face"))
        faces = found[offset : offset + limit]
        results = model.analyzer.of(faces, parts, "face") if faces else []
    return Listed([_analyzed(number, result) for number, result in enumerate(results, offset + 1)], len(found))


@router.post("/embed")
def embed(session: Current, photo: Photo, face: FaceNumber = None, text: FormText = "") -> Embedded:
    """Make one face's vector, with the description fused into it if there is one."""
    with session.model() as model:
        if has_text(text):
            model.require_fuser()
        found = chosen_face(model, read(photo), face)
        made = model.embed_faces([found], [text if has_text(text) else None], attributes=False)
    return Embedded(found.box, found.faces_in_image, made.embeddings[0].tolist(), made.fingerprint)


def _analyzed(number: int, result: Analysis) -> Analyzed:
    return Analyzed(**vars(result), number=number, notable=notable(result))
