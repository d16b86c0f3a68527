"""Group, name, merge and split, and undo a change."""

from dataclasses import dataclass

from fastapi import APIRouter
from pydantic import Field

from captionface.gallery import Gallery, Grouped, Person
from captionface.gallery.names import checked_name, name_key
from captionface.ui.routes.common import Body, Current, Id, Ids, Text

router = APIRouter(tags=["Changes"])


class Name(Body):
    """A person's name."""

    name: Text


class People(Body):
    """People's ids, and a name for the one who remains."""

    people: Ids
    name: Text | None = None


class Faces(Body):
    """Faces' ids."""

    faces: Ids = Field(min_length=1)


class NamedFaces(Faces):
    """Faces' ids, their name, and whether it replaces another name that one of them has."""

    name: Text
    replace: bool = False


@dataclass(frozen=True)
class Changed:
    """The person afterwards, and the id by which to undo the change."""

    person: Person
    change: str


@dataclass(frozen=True)
class Named:
    """How many of the faces now have the name, those that `kept` another, and the id by which to undo the change."""

    named: int
    kept: list[int]
    change: str


@router.post("/group")
def group(session: Current) -> Grouped:
    """Sort the faces that are new since the last time into people. An add does this by itself. It has no undo."""
    with session.gallery("change") as gallery:
        return gallery.group()


@router.post("/people/{person}/name")
def name_person(session: Current, person: Id, body: Name) -> Changed:
    """Name or rename a person. If someone already has the name, the two are merged."""
    return Changed(*session.change(lambda gallery: gallery.name_person(person, body.name)))


@router.post("/people/merge")
def merge_people(session: Current, body: People) -> Changed:
    """Make several people one. Without `name`, the first name among them stays."""

    def merge(gallery: Gallery) -> Person:
        name = None if body.name is None else checked_name(body.name)
        person = gallery.merge(body.people)
        return person if name in (None, person.name) else gallery.name_person(person.id, name)

    return Changed(*session.change(merge))


@router.post("/faces/split")
def split_faces(session: Current, body: Faces) -> Changed:
    """Take faces from their people, and make them one new person without a name."""
    return Changed(*session.change(lambda gallery: gallery.split(body.faces)))


@router.post("/faces/name")
def name_faces(session: Current, body: NamedFaces) -> Named:
    """Name some faces. One that has another name keeps it, unless `replace` is set."""
    faces, key = list(dict.fromkeys(body.faces)), name_key(checked_name(body.name))

    def name(gallery: Gallery) -> list[int]:
        names = {} if body.replace else {face: gallery.face(face).person for face in faces}
        kept = {face for face, own in names.items() if own and name_key(own) != key}
        gallery.name([face for face in faces if face not in kept], body.name)
        return sorted(kept)

    kept, change = session.change(name)
    return Named(len(faces) - len(kept), kept, change)


@router.post("/changes/{change}/undo", status_code=204)
def undo(session: Current, change: str) -> None:
    """Take back one of the last 50 changes, unless its faces or people have changed again since."""
    with session.gallery("change") as gallery, session.edits.used(change) as edit:
        gallery.undo(edit)
