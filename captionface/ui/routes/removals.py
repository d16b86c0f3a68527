"""Remove from the gallery in two steps: see what would go, and then remove just that."""

from dataclasses import dataclass

from fastapi import APIRouter
from pydantic import Field

from captionface.console import printable
from captionface.gallery import Entry, Removed
from captionface.ui.routes.common import Body, Current, GalleryFace, Ids, gallery_face

router = APIRouter(tags=["Changes"])


class Removal(Body):
    """What to remove. No photo's own file is touched."""

    people: Ids = Field(default=[], description="Each with the unnamed faces that match them")
    faces: Ids = Field(default=[], description="Single faces")
    photos_of: Ids = Field(default=[], description="Faces, each of which stands for its whole photo")
    deleted: bool = Field(default=False, description="Whether to take the photos whose files were deleted")


@dataclass(frozen=True)
class Taken:
    """Every face that goes, and how many photos go with them.

    `copies` are other paths that keep a photo in the gallery. `forgotten` are paths that hold a removed name, of photos
    that stay for other people's faces.
    """

    faces: list[GalleryFace]
    photos: int
    copies: list[str]
    forgotten: list[str]


@dataclass(frozen=True)
class Planned(Taken):
    """What a removal would take, remarks on what it would leave, and the id by which to carry it out."""

    notes: list[str]
    plan: str


@dataclass(frozen=True)
class CarriedOut(Taken):
    """What a removal took, and the id by which to undo it."""

    change: str


@router.post("/removals")
def plan_removal(session: Current, body: Removal) -> Planned:
    """Work out what a removal would take, and take nothing."""
    with session.gallery("change") as gallery:
        session.notes.clear()
        images = [gallery.face(face).image for face in body.photos_of]
        plan = gallery.plan_removal(images, people=body.people, faces=body.faces, deleted=body.deleted)
        key, notes = session.plans.keep(plan), list(map(printable, session.notes))
    return Planned(**vars(_taken(plan.faces, plan.outcome)), notes=notes, plan=key)


@router.post("/removals/{plan}/carry-out")
def carry_out_removal(session: Current, plan: str) -> CarriedOut:
    """Remove what one of the last 50 plans holds."""
    with session.gallery("change") as gallery, session.plans.used(plan) as planned:
        with gallery.undoable() as edit:
            outcome = gallery.carry_out(planned)
        change, gone = session.edits.keep(edit), edit.removed_faces
    return CarriedOut(**vars(_taken([face for face in planned.faces if face.id in gone], outcome)), change=change)


def _taken(faces: list[Entry], outcome: Removed) -> Taken:
    copies, forgotten = (list(map(printable, paths)) for paths in (outcome.copies, outcome.forgotten))
    return Taken(list(map(gallery_face, faces)), outcome.photos, copies, forgotten)
