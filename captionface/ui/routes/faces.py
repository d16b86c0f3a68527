"""List a gallery's faces, and show them. No request names a file to read: a picture is asked for by a face's id."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from captionface.console import printable
from captionface.errors import ImageError
from captionface.ui.routes.common import PAGE, Current, GalleryFace, Id, Limit, Listed, Offset, gallery_face
from captionface.ui.routes.uploads import left_to_right, picture_url

router = APIRouter(tags=["Gallery"])


class Jpeg(Response):
    """A picture."""

    media_type = "image/jpeg"


@dataclass(frozen=True)
class WholePhoto:
    """A photo's faces from left to right, its upright size, and a JPEG data URL; or why it cannot be shown."""

    faces: list[GalleryFace]
    size: tuple[int, int] | None = None
    picture: str | None = None
    problem: str | None = None


@router.get("/faces")
def list_faces(
    session: Current,
    person: Annotated[int | None, Query(ge=0, le=2**53, description="Only this person's")] = None,
    ungrouped: Annotated[bool, Query(description="Only those that belong to nobody")] = False,
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Listed[GalleryFace]:
    """List faces, those that were added last first."""
    with session.gallery("browse") as gallery:
        faces = gallery.faces(person, ungrouped=ungrouped, limit=limit, offset=offset)
    return Listed(list(map(gallery_face, faces)), faces.total)


@router.get("/faces/{face}/thumbnail", response_class=Jpeg)
def get_thumbnail(session: Current, face: Id) -> Response:
    """Return a face as a JPEG of 160×160 pixels."""
    try:
        return Jpeg(session.pictures.face(face))
    except ImageError as error:
        raise HTTPException(404, str(error)) from error


@router.get("/faces/{face}/photo")
def get_photo(session: Current, face: Id) -> WholePhoto:
    """Return the photo or frame that a face is in, under 2,000 pixels long, with all its faces."""
    beside = sorted(session.pictures.faces_beside(face), key=lambda one: left_to_right(one.box))
    faces = list(map(gallery_face, beside))
    try:
        pixels, _, size = session.pictures.photo(face)
    except ImageError as error:
        return WholePhoto(faces, problem=printable(str(error)))
    return WholePhoto(faces, size, picture_url(pixels))
