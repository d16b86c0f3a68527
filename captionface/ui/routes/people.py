"""List a gallery's people, and say what it holds."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from captionface.console import printable
from captionface.gallery import Person
from captionface.ui.routes.common import MAX_TEXT, PAGE, Current, Id, Limit, Listed, Offset

router = APIRouter(tags=["Gallery"])


@dataclass(frozen=True)
class Holdings:
    """What the gallery holds. `ungrouped` faces belong to nobody, and `migrated` ones came from an earlier release."""

    folder: str
    photos: int = 0
    faces: int = 0
    named: int = 0
    unnamed_groups: int = 0
    ungrouped: int = 0
    search: str = "exact"
    needs_rebuild: bool = False
    migrated: int = 0


@router.get("/gallery")
def get_gallery(session: Current) -> Holdings:
    """Count the gallery's photos, faces and people. One that is not made yet has none."""
    folder = printable(str(session.folder))
    if not session.has_gallery:
        return Holdings(folder)
    with session.gallery("browse") as gallery:
        info = gallery.info()
    counts = info.photos, info.faces, len(info.people), info.unnamed_groups, info.ungrouped
    return Holdings(folder, *counts, info.search, info.needs_rebuild, info.migrated)


@router.get("/people")
def list_people(
    session: Current,
    named: Annotated[bool | None, Query(description="Only those with a name, or only those without")] = None,
    containing: Annotated[str, Query(max_length=MAX_TEXT, description="Text that the name must hold")] = "",
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Listed[Person]:
    """List people, those with the most faces first."""
    with session.gallery("browse") as gallery:
        people = gallery.people(named=named, containing=containing, limit=limit, offset=offset)
    return Listed(list(people), people.total)


@router.get("/people/{person}")
def get_person(session: Current, person: Id) -> Person:
    """Return one person."""
    with session.gallery("browse") as gallery:
        return gallery.person(person)
