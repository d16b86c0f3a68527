"""Add, search, name and remove. No request names a file to read: a picture is asked for by its face's id."""

from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from captionface.console import printable
from captionface.gallery import Entry
from captionface.gallery.thumbnails import thumbnail
from captionface.reports.page import jpeg
from captionface.ui.photo_routes import Text, Upload
from captionface.ui.session import Session

HITS, LISTED = 24, 120

Id = Annotated[int, Field(ge=0, lt=2**63)]


class Search(BaseModel):
    """A query: a photo or a stored face's id, a description, or both."""

    photo: Upload | None = None
    face: Id | None = None
    text: Text = ""


class Folder(BaseModel):
    """A folder to add, and whether its subfolders name the people."""

    path: Text
    folder_names: bool = False


class Person(BaseModel):
    """A person's name, or None for everyone or for no name."""

    person: Text | None = None


class Faces(Person):
    """Faces by their ids, and a name."""

    faces: Annotated[list[Id], Field(max_length=10_000)] = []


def _card(face: Entry) -> dict[str, Any]:
    reason = getattr(face, "reason", None)
    return vars(face) | {"image": printable(face.image), "reason": reason and printable(reason)}


def router(session: Session) -> APIRouter:
    """Return the routes of the Gallery tab."""
    routes = APIRouter()

    @routes.get("/gallery")
    def summary() -> dict[str, Any]:
        held: dict[str, Any] = {"photos": 0, "faces": 0, "people": []}
        if session.has_gallery:
            with session.gallery() as gallery:
                info = gallery.info()
            held = vars(info) | {"people": list(info.people.items())}
        return held | {"folder": printable(str(session.folder))}

    @routes.post("/faces")
    def faces(asked: Person) -> list[dict[str, Any]]:
        with session.gallery() as gallery:
            return list(map(_card, gallery.faces(asked.person, limit=LISTED if asked.person else HITS)))

    @routes.get("/faces/{face}.jpg")
    def picture(face: Id) -> Response:
        with session.gallery() as gallery:
            entry = gallery.face(face)
        return Response(jpeg(thumbnail(entry.image, entry.box, entry.time)), media_type="image/jpeg")

    @routes.post("/search")
    def search(query: Search) -> dict[str, Any]:
        image = query.photo.image() if query.photo else None
        with session.gallery() as gallery:
            result = gallery.search(image if query.face is None else gallery.embedded(query.face), query.text, k=HITS)
        verdict = {field: getattr(result, field) for field in ("match", "faces_in_image", "explanation", "ignored")}
        return verdict | {"reason": result.reason and printable(result.reason), "hits": list(map(_card, result.hits))}

    @routes.post("/name")
    def name(asked: Faces) -> None:
        with session.gallery() as gallery:
            gallery.name(asked.faces, asked.person)

    @routes.post("/remove")
    def remove(asked: Faces) -> dict[str, int]:
        with session.gallery() as gallery:
            return {"faces": gallery.remove(people=[asked.person] if asked.person else [], faces=asked.faces).faces}

    @routes.post("/add")
    def add(folder: Folder) -> None:
        session.start_adding(folder.path, folder.folder_names)

    @routes.get("/add")
    def progress() -> dict[str, Any] | None:
        return vars(session.adding) if session.adding else None

    @routes.post("/stop")
    def stop() -> None:
        if session.adding:
            session.adding.stopping = True

    return routes
