"""Embed a gallery's faces again. The new vectors wait beside the old ones, and replace them all in one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from captionface.console import progress
from captionface.errors import GalleryError, ImageError, NoFaceError
from captionface.faces.align import Cut, align
from captionface.faces.finder import BATCH, Face, InputOptions
from captionface.faces.portrait import portrait
from captionface.gallery.entries import (
    at_same_places,
    captioned,
    embed_found,
    likeness,
    same_faces,
    thresholds_if_any,
)
from captionface.gallery.labels import OnNote
from captionface.gallery.record import AMONG, Photo, Record, StoredFace, listed
from captionface.gallery.tracking import follow_faces
from captionface.io.images import file_digest, load_image
from captionface.io.video import frame_at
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
    """What a rebuild did.

    Attributes:
        faces: How many faces were embedded again.
        kept: Photos that are missing, changed or unreadable, whose faces stay as they were.
        dropped: Missing or changed photos that were removed.
    """

    faces: int
    kept: list[str]
    dropped: list[str]


class Found(NamedTuple):
    """A photo's stored faces in its file, in their order."""

    place: str
    faces: list[Face]  # none for a video
    certain: bool  # that the file shows the same picture; if not, the vectors must tell


class Lost(NamedTuple):
    """A photo whose faces could not be embedded again. `unreadable` is the error, if its file is there but failed."""

    place: str
    unreadable: str | None


def rebuild(record: Record, model: CaptionFace, drop_missing: bool, on_note: OnNote) -> Rebuilt:
    """Do `Gallery.rebuild`, for a gallery that has been migrated if it can be."""
    lost: dict[int, Lost] = {}
    while True:  # until no other writer has added a photo in the meantime
        with record.writing():
            undone = [Photo(*row) for row in record.execute(UNDONE, [model.fingerprint])]
            if all(photo.id in lost for photo in undone):
                return _finish(record, model.fingerprint, {photo.id: lost[photo.id] for photo in undone}, drop_missing)
        photos = [photo for photo in undone if photo.id not in lost]
        for first in progress(range(0, len(photos), BATCH), "Rebuilding"):
            lost |= (failed := _renew(record, model, photos[first : first + BATCH]))
            for error in filter(None, (one.unreadable for one in failed.values())):
                on_note(f"{error}; a photo that is only unreadable is never dropped")


def _renew(record: Record, model: CaptionFace, photos: Sequence[Photo]) -> dict[int, Lost]:
    """Stage the photos' new vectors, and return those photos for which there are none."""
    with record.reading():
        held = [(photo, record.places(photo.id), record.faces_of(photo.id)) for photo in photos]
        comparable = record.fingerprint == model.fingerprint
    if not all(photo.aligned for photo in photos):
        _ = model.finder.detector  # loaded in this thread, which is the one that hears Ctrl-C

    def at_best_place(row: tuple[Photo, list[str], list[StoredFace]]) -> Found | Lost:
        photo, places, faces = row
        unchanged, unreadable = [place for place in places if file_digest(place) == photo.digest], None
        for place in unchanged or places:
            try:
                if faces[0].time is not None:  # a video, which has the cores to itself later
                    frame_at(place, faces[0].time)
                    return Found(place, [], bool(unchanged))
                if again := _found_again(model, photo, place, faces, bool(unchanged)):
                    return again
            except ImageError as error:
                unreadable = unreadable if _is_gone(place) else str(error)
        return Lost(places[0], unreadable)

    held = [row for row in held if row[2]]  # another process may have removed a photo
    found, faces, captions = list(in_order(at_best_place, held)), [], []
    for (*_, old), again in zip(held, found, strict=True):
        if isinstance(again, Found) and again.faces:
            faces += again.faces
            captions += [face.caption for face in old]
    embedded, thresholds = iter(embed_found(model, faces, captions)), thresholds_if_any(model)
    lost, done = {}, []
    for (photo, _, old), again in zip(held, found, strict=True):
        if isinstance(again, Lost):
            lost[photo.id] = again
            continue
        try:
            new = [next(embedded) for _ in again.faces] or _tracked_again(model, again.place, old)
        except ImageError as error:
            lost[photo.id] = Lost(again.place, str(error))
            continue
        if again.certain or (comparable and likeness(new, old, thresholds).diagonal().all()):
            done += [face._replace(id=before.id) for face, before in zip(new, old, strict=True)]
        else:
            lost[photo.id] = Lost(again.place, None)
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

    None if the file has changed and no longer has a face in each place. Raises ImageError if it cannot be read.
    """
    again = {} if photo.aligned else _detected(model, place, faces)
    if len(again) < len(faces):
        pixels = load_image(place)
        if not unchanged:
            return None
        again |= {row: _cut(pixels, face, photo.aligned) for row, face in enumerate(faces) if row not in again}
    # A tool that writes tags changes the file and not the picture, in which the landmarks are as they were.
    unmoved = all(abs(again[row].landmarks - face.landmarks).max() <= UNMOVED for row, face in enumerate(faces))
    return Found(place, [again[row] for row in range(len(faces))], unchanged or unmoved)


def _detected(model: CaptionFace, place: str, faces: Sequence[StoredFace]) -> dict[int, Face]:
    """By the index of a stored face, the one that the detector finds in its place."""
    try:
        found = model.finder.find(place, InputOptions("all"))
    except NoFaceError:
        return {}
    pairs = at_same_places(np.array([face.box for face in found]), np.stack([face.box for face in faces]))
    return {old: found[new] for new, old in pairs}


def _cut(pixels: np.ndarray, face: StoredFace, aligned: bool) -> Face:
    """Cut a face out by its recorded landmarks."""
    where = bool(aligned), tuple(face.box.tolist()), face.landmarks
    regions: dict[Cut, np.ndarray] = {portrait: portrait(pixels, face.landmarks)}
    return Face("", bytes(32), *where, align(pixels, face.landmarks), face.main, 1, regions=regions)


def _tracked_again(model: CaptionFace, place: str, faces: Sequence[StoredFace]) -> list[StoredFace]:
    """Embed each track of a video again: pooled anew if it is followed as before, or else from its best frame."""
    try:
        tracks = follow_faces(model, place) if thresholds_if_any(model) else []
    except NoFaceError:
        tracks = []
    renewed = []
    for face in faces:
        (best,) = embed_found(model, [_cut(frame_at(place, face.time or 0), face, False)])
        during = [track for track in tracks if track.appears_with(face)]
        for _, row in same_faces([best], during, thresholds_if_any(model)):
            best = best._replace(vector=during[row].vector, damage=during[row].damage)
        renewed.append(captioned(best, face.caption))
    return renewed


def _is_gone(place: str) -> bool:
    try:
        Path(place).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError) or place.endswith(">")
    return False


def _finish(record: Record, fingerprint: str, lost: dict[int, Lost], drop_missing: bool) -> Rebuilt:
    dropped = {photo: one.place for photo, one in lost.items() if drop_missing and not one.unreadable}
    kept = sorted(one.place for photo, one in lost.items() if photo not in dropped)
    if kept and record.fingerprint != fingerprint:
        raise GalleryError(
            f"{record.folder}: keeps its vectors, since {len(kept)} of its photos, such as {kept[0]}, are "
            + (
                "unreadable; mend them, or take them out with captionface index remove"
                if drop_missing
                else "missing or changed; put them back, show where they moved with captionface index add, "
                "or pass --drop-missing"
            )
        )
    record.upgrade()
    record.execute(f"DELETE FROM photos WHERE id IN {AMONG}", [listed(dropped)])
    faces = record.execute(REPLACE, [fingerprint]).rowcount
    for table in ("renewed", "faceless"):  # another detector may find a face where this one did not
        record.execute(f"DELETE FROM {table}")
    record.execute(
        "UPDATE state SET fingerprint = ?, index_file = NULL, scrubbed = 0, grouped = 0 * grouped", [fingerprint]
    )
    return Rebuilt(faces, kept, sorted(dropped.values()))
