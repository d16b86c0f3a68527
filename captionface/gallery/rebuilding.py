"""Embed a gallery's faces again. The new vectors wait beside the old ones, and replace them all in one step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from captionface.console import progress
from captionface.errors import GalleryError, ImageError, NoFaceError
from captionface.faces.align import align
from captionface.faces.finder import BATCH, Face, InputOptions
from captionface.gallery.entries import SAME_PERSON, at_same_places, stored_faces
from captionface.gallery.record import Photo, Record, StoredFace, stacked
from captionface.io.images import file_digest, load_image
from captionface.pipeline import CaptionFace
from captionface.runtime.threads import in_order

UNMOVED = 0.1  # pixels; one detector finds the same landmarks in the same picture

UNDONE = """
SELECT * FROM photos WHERE id IN
    (SELECT photo FROM faces WHERE id NOT IN (SELECT id FROM renewed WHERE fingerprint = ?))
"""
REPLACE = """
UPDATE faces SET origin = NULL, original = NULL,
    (damage, attributes, vector) = (SELECT damage, attributes, vector FROM renewed WHERE id = faces.id)
WHERE id IN (SELECT id FROM renewed WHERE fingerprint = ?)
"""


@dataclass(frozen=True)
class Rebuilt:
    """What a rebuild did."""

    faces: int  # that were embedded again
    kept: list[str]  # missing or changed photos, whose faces stay as they were
    dropped: list[str]


class Found(NamedTuple):
    """A photo's stored faces in its file, in their order."""

    faces: list[Face]
    certain: bool  # that the file shows the same picture; if not, the vectors must tell


def rebuild(record: Record, model: CaptionFace, drop_missing: bool) -> Rebuilt:
    """As `Gallery.rebuild`, for a gallery that has been migrated if it can be."""
    lost: dict[int, str] = {}
    while True:  # until no other writer has added a photo in the meantime
        with record.writing():
            undone = [Photo(*row) for row in record.execute(UNDONE, [model.fingerprint])]
            if all(photo.id in lost for photo in undone):
                return _finish(record, model.fingerprint, {photo.id: lost[photo.id] for photo in undone}, drop_missing)
        photos = [photo for photo in undone if photo.id not in lost]
        for first in progress(range(0, len(photos), BATCH), "Rebuilding"):
            lost |= _renew(record, model, photos[first : first + BATCH])


def _renew(record: Record, model: CaptionFace, photos: Sequence[Photo]) -> dict[int, str]:
    """Returns a path of each photo that could not be found."""
    with record.reading():
        held = [(photo, record.places(photo.id), record.faces_of(photo.id)) for photo in photos]
        comparable = record.fingerprint == model.fingerprint
    if not all(photo.aligned for photo in photos):
        _ = model.finder.detector  # loaded in this thread, which is the one that hears Ctrl-C

    def at_best_place(row: tuple[Photo, list[str], list[StoredFace]]) -> Found | None:
        photo, places, faces = row
        unchanged = [place for place in places if file_digest(place) == photo.digest]
        attempts = (_found_again(model, photo, place, faces, bool(unchanged)) for place in unchanged or places)
        return next(filter(None, attempts), None)

    found = list(in_order(at_best_place, held))
    stored = [face for (*_, old), again in zip(held, found, strict=True) if again for face in old]
    faces = [face for again in found if again for face in again.faces]
    new = stored_faces(model.embed_faces(faces, [face.caption for face in stored]), range(len(faces)))
    renewed = {old.id: face._replace(id=old.id) for old, face in zip(stored, new, strict=True)}
    lost, done = {}, []
    for (photo, places, old), again in zip(held, found, strict=True):
        if again and (again.certain or (comparable and _are_alike(old, [renewed[face.id] for face in old]))):
            done += [renewed[face.id] for face in old]
        elif places:
            lost[photo.id] = places[0]
    rows = [(model.fingerprint, face.damage, face.attributes, face.vector, face.id) for face in done]
    with record.writing():
        record.executemany("REPLACE INTO renewed SELECT id, ?, ?, ?, ? FROM faces WHERE id = ?", rows)
        # Boxes and landmarks hold with any weights, so they need not wait.
        record.executemany("UPDATE faces SET points = ? WHERE id = ?", [(face.points, face.id) for face in done])
    return lost


def _found_again(
    model: CaptionFace, photo: Photo, place: str, faces: Sequence[StoredFace], unchanged: bool
) -> Found | None:
    """Each face as the detector finds it now, or else cut out by its recorded landmarks.

    None if the file is gone, or has changed and no longer has a face in each place.
    """
    try:
        again = {} if photo.aligned else _detected(model, place, faces)
        if len(again) < len(faces):
            if not unchanged:
                return None
            pixels = load_image(place)
            for row, face in [(row, face) for row, face in enumerate(faces) if row not in again]:
                where = bool(photo.aligned), tuple(face.box.tolist()), face.landmarks
                again[row] = Face(place, photo.digest, *where, align(pixels, face.landmarks), face.main, len(faces))
    except ImageError:
        return None
    # A tool that writes tags changes the file and not the picture, in which the landmarks are as they were.
    unmoved = all(abs(again[row].landmarks - face.landmarks).max() <= UNMOVED for row, face in enumerate(faces))
    return Found([again[row] for row in range(len(faces))], unchanged or unmoved)


def _detected(model: CaptionFace, place: str, faces: Sequence[StoredFace]) -> dict[int, Face]:
    """By the index of a stored face, the one that the detector finds in its place."""
    try:
        found = model.finder.find(place, InputOptions("all"))
    except NoFaceError:
        return {}
    pairs = at_same_places(np.array([face.box for face in found]), np.stack([face.box for face in faces]))
    return {old: found[new] for new, old in pairs}


def _are_alike(old: Sequence[StoredFace], new: Sequence[StoredFace]) -> bool:
    a, b = (stacked([face.vector for face in faces]).astype(np.float32) for faces in (old, new))
    return bool(((a * b).sum(axis=1) > SAME_PERSON).all())


def _finish(record: Record, fingerprint: str, lost: dict[int, str], drop_missing: bool) -> Rebuilt:
    places = sorted(lost.values())
    if drop_missing:
        record.executemany("DELETE FROM photos WHERE id = ?", [[photo] for photo in lost])
    elif lost and record.fingerprint != fingerprint:
        raise GalleryError(
            f"{record.folder}: keeps its vectors, since {len(lost)} of its photos, such as {places[0]}, are missing or "
            "changed; put them back, show where they moved with captionface index add, or pass --drop-missing"
        )
    record.upgrade()
    faces = record.execute(REPLACE, [fingerprint]).rowcount
    for table in ("renewed", "faceless"):  # another detector may find a face where this one did not
        record.execute(f"DELETE FROM {table}")
    record.execute("UPDATE state SET fingerprint = ?, index_file = NULL, scrubbed = 0", [fingerprint])
    return Rebuilt(faces, [] if drop_missing else places, places if drop_missing else [])
