"""Search the gallery, and name the faces of a photo by it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, File, Form, UploadFile

from captionface.console import printable
from captionface.errors import UsageError
from captionface.faces.finder import Face
from captionface.fusion.embeddings import Embeddings
from captionface.gallery import Hit, Identification, Query
from captionface.ui.routes.common import PAGE, Current, FormText, Limit, Offset, is_missing, with_printable_text
from captionface.ui.routes.uploads import FaceNumber, Photo, chosen_face, left_to_right, read

Fpir = Annotated[float, Form(description="The share of strangers who may match someone: 0.0001 to 0.1")]

router = APIRouter(tags=["Search"])


@dataclass(frozen=True, kw_only=True)
class FoundFace(Hit):
    """A face that a search found. `missing` says that there is no file at its `image`."""

    missing: bool


@dataclass(frozen=True)
class Searched:
    """A page of hits.

    `ids` holds every face that matches, or without a query face every one that fits. After the matches come the 24
    nearest faces that do not match, which `total` counts too. `reading` is how the text was read, `ignored` the words
    that were not used, and `reason` why the query's face can match nobody.
    """

    items: list[FoundFace]
    total: int
    ids: list[int]
    match: bool | None
    reason: str | None
    faces_in_image: int
    reading: str
    ignored: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Identified(Identification):
    """Who a face is, as `captionface identify` says it, with its number from the left."""

    number: int


@router.post("/search")
def search(
    session: Current,
    photo: Annotated[UploadFile | None, File(description="An image file whose face is searched for")] = None,
    face: FaceNumber = None,
    like: Annotated[int | None, Form(ge=0, le=2**53, description="A gallery face's id, in place of a photo")] = None,
    text: FormText = "",
    person: Annotated[int | None, Form(ge=0, le=2**53, description="Search only this person's faces")] = None,
    fpir: Fpir = 0.01,
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Searched:
    """Find faces by a face, by a description that may hold names, or by both. A description identifies nobody."""
    if (photo and like is not None) or (face and not photo):
        raise UsageError("give either a photo, with the number of its face, or like")
    with session.gallery("search") as gallery:
        source: Face | Embeddings | None = chosen_face(gallery.model, read(photo), face) if photo else None
        source = source if like is None else gallery.embedded(like)
        found = gallery.search_all(Query(source, text, person), fpir=fpir, limit=limit, offset=offset)
    result = found.result
    return Searched(
        items=[FoundFace(**vars(with_printable_text(hit)), missing=is_missing(hit)) for hit in result.hits],
        total=found.total,
        ids=found.ids,
        match=result.match,
        reason=result.reason and printable(result.reason),
        faces_in_image=result.faces_in_image,
        reading=result.reading,
        ignored=result.ignored,
        notes=result.notes,
    )


@router.post("/identify")
def identify(session: Current, photo: Photo, fpir: Fpir = 0.01) -> list[Identified]:
    """Give each face of a photo a name from the gallery, or none. Nothing is added."""
    with session.gallery("search") as gallery:
        faces = sorted(gallery.identify(read(photo), fpir=fpir), key=lambda face: left_to_right(face.box))
    return [Identified(**vars(face), number=number) for number, face in enumerate(faces, 1)]
