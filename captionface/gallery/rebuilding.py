"""Embed a gallery's faces again. The new vectors wait beside the old ones, and replace them all in one step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from captionface.console import progress
from captionface.errors import GalleryError, ImageError
from captionface.faces.align import align
from captionface.faces.finder import BATCH, Face
from captionface.faces.load import file_digest, load_image
from captionface.gallery.entries import SAME_PLACE, stored_faces
from captionface.gallery.record import Photo, Record, StoredFace
from captionface.pipeline import CaptionFace
from captionface.runtime.threads import in_order

UNDONE = """
SELECT * FROM photos WHERE id IN
    (SELECT photo FROM faces WHERE id NOT IN (SELECT id FROM renewed WHERE fingerprint = ?))
"""
REPLACE = """
UPDATE faces SET (damage, attributes, vector) = (SELECT damage, attributes, vector FROM renewed WHERE id = faces.id)
WHERE id IN (SELECT id FROM renewed WHERE fingerprint = ?)
"""


@dataclass(frozen=True)
class Rebuilt:
    faces: int  # that were embedded again
    kept: list[str]  # missing or changed photos, whose faces stay as they were
    dropped: list[str]


def rebuild(record: Record, model: CaptionFace, drop_missing: bool) -> Rebuilt:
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
    lost, old, found = {}, [], []

    def at_any_place(row: tuple[Photo, list[str], list[StoredFace]]) -> list[Face] | None:
        photo, places, faces = row
        return next(filter(None, (_found_again(model, photo, place, faces) for place in places)), None)

    for (photo, places, faces), again in zip(held, in_order(at_any_place, held), strict=True):
        if again:
            old += faces
            found += again
        elif places:
            lost[photo.id] = places[0]
    new = stored_faces(model.embed_faces(found, [face.caption for face in old]), range(len(old))) if old else []
    rows = [(model.fingerprint, b.damage, b.attributes, b.vector, a.id) for a, b in zip(old, new, strict=True)]
    with record.writing():
        record.executemany("REPLACE INTO renewed SELECT id, ?, ?, ?, ? FROM faces WHERE id = ?", rows)
    return lost


def _found_again(model: CaptionFace, photo: Photo, place: str, faces: Sequence[StoredFace]) -> list[Face] | None:
    """The same faces, cut out by their recorded landmarks. None if the file is gone, or shows something else."""
    try:
        pixels = load_image(place)
        if file_digest(place) != photo.digest:
            # A tool that writes tags changes the file and not the picture, in which the landmarks are as they were.
            points = np.stack([face.landmarks for face in model.finder.find(place, "all")])
            if photo.aligned or any(
                abs(points - face.landmarks).max(axis=(1, 2)).min() > SAME_PLACE / 20 for face in faces
            ):
                return None
    except ImageError:
        return None
    return [
        Face(
            place,
            photo.digest,
            bool(photo.aligned),
            (0, 0, 0, 0),
            face.landmarks,
            align(pixels, face.landmarks),
            face.main,
            len(faces),
        )
        for face in faces
    ]


def _finish(record: Record, fingerprint: str, lost: dict[int, str], drop_missing: bool) -> Rebuilt:
    places = sorted(lost.values())
    if drop_missing:
        record.executemany("DELETE FROM photos WHERE id = ?", [[photo] for photo in lost])
    elif lost and record.fingerprint != fingerprint:
        raise GalleryError(
            f"{record.folder}: left as it was, since {len(lost)} of its photos, such as {places[0]}, are missing or "
            "changed; put them back, show where they moved with captionface index add, or pass --drop-missing"
        )
    faces = record.execute(REPLACE, [fingerprint]).rowcount
    for table in ("renewed", "faceless"):  # another detector may find a face where this one did not
        record.execute(f"DELETE FROM {table}")
    record.execute("UPDATE state SET fingerprint = ?, index_file = NULL, scrubbed = 0", [fingerprint])
    return Rebuilt(faces, [] if drop_missing else places, places if drop_missing else [])
