"""Remove photos and people from a gallery, so that its files keep nothing of them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from captionface.errors import DataError, OnError
from captionface.gallery.browsing import stored
from captionface.gallery.index import delete_files
from captionface.gallery.record import Record
from captionface.io.files import canonical_path
from captionface.io.images import expand, file_digest
from captionface.io.labels import tidy

# A photo's path may well hold the name of a person who is removed, so it stays only for another named face.
DROP_UNNAMED = """
DELETE FROM photos WHERE id = ? AND NOT EXISTS (SELECT 1 FROM faces WHERE photo = photos.id AND person NOTNULL)
"""
DROP_FACELESS = "DELETE FROM photos WHERE id = ? AND NOT EXISTS (SELECT 1 FROM faces WHERE photo = photos.id)"


@dataclass(frozen=True)
class Removed:
    photos: int
    faces: int
    copies: list[str]  # other paths of the same photos, which were not asked for and still hold their faces


def remove(
    record: Record,
    images: Iterable[str | os.PathLike[str]],
    people: Iterable[str],
    ids: Sequence[int],
    on_error: OnError,
) -> Removed:
    def counts() -> tuple[int, int]:
        return record.count_photos(), record.count()

    with record.writing():
        before, changes = counts(), record.version
        # All is looked up before anything goes, so that two arguments may name the same photo.
        places = {place for image in images for place in _places(record, os.fspath(image), on_error)}
        named = [face for person in people for face in _faces(record, person, on_error)]
        stored(record, ids)
        faces = named + [record.execute("SELECT id, photo FROM faces WHERE id = ?", [face]).fetchone() for face in ids]
        photos = {photo.id for place in places if (photo := record.photo_at(place)[0])}
        for place in places:
            record.unlink(place)
        record.drop_if_pathless(photos)
        record.executemany("DELETE FROM faces WHERE id = ?", [[face] for face, _ in faces])
        record.executemany(DROP_UNNAMED, [[photo] for _, photo in named])
        record.executemany(DROP_FACELESS, [[photo] for _, photo in faces])
        if record.version != changes:
            record.execute("UPDATE state SET index_file = NULL, scrubbed = 0")
            delete_files(record.folder)  # before the commit: a missing index is made again, but a stale one would tell
        after, copies = counts(), sorted(place for photo in photos for place in record.places(photo))
    return Removed(before[0] - after[0], before[1] - after[1], copies)


def _places(record: Record, image: str, on_error: OnError) -> list[str]:
    """The gallery's paths for a photo or a folder. It need not be on the disk, or be where it was."""
    if record.photo_at(image)[0]:  # as a hit names it, which for a picture from memory is no path
        return [image]
    if record.photo_at(place := canonical_path(image))[0]:
        return [place]
    if image and (under := record.paths_under(os.path.realpath(image))):  # "" is not the current folder
        return under
    photos = (record.photo(digest) for path in expand(image) if (digest := file_digest(path)))
    if not (places := [place for photo in photos if photo for place in record.places(photo.id)]):
        on_error(DataError(f"{image}: not in {record.folder}"))
    return places


def _faces(record: Record, person: str, on_error: OnError) -> list[tuple[int, int]]:
    if not (faces := record.execute("SELECT id, photo FROM faces WHERE person = ?", [tidy(person)]).fetchall()):
        on_error(DataError(f"{person}: nobody in {record.folder} has this name; captionface index info lists them"))
    return faces
