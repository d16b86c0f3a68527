"""Look at stored faces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from captionface.errors import DataError, UsageError
from captionface.faces.finder import Box
from captionface.fusion.embeddings import DETAILS, Embeddings
from captionface.gallery.names import NameSource
from captionface.gallery.record import AMONG, Record, StoredFace, listed, stacked, vectors_of

FACES_AT_ONCE = 5000


@dataclass(frozen=True)
class Entry:
    """A face in a gallery.

    Attributes:
        id: Its number, which it keeps until its photo is embedded again by `add`.
        image: The path of its photo or video.
        box: x1, y1, x2, y2 in the upright photo.
        person: Its person's name.
        caption: What the user said of it.
        group: Its person's id, whether or not they have a name.
        source: What put it with that person.
        inferred: Whether it has its name from grouping alone.
        time: In a video, the second of the frame that the box is in.
    """

    id: int
    image: str
    box: Box
    person: str | None
    caption: str | None
    group: int | None
    source: NameSource | None
    inferred: bool
    time: float | None

    @property
    def shown_name(self) -> str:
        """The name for people to read, with a mark if it is inferred. Empty if there is none."""
        return f"{self.person} (inferred)" if self.inferred else self.person or ""


class Page[T](list[T]):
    """A list of some `items` of a longer one, whose length is `total`."""

    def __init__(self, items: Iterable[T], total: int) -> None:
        super().__init__(items)
        self.total = total


def window(limit: int | None, offset: int) -> slice:
    """Return a page's slice of a list. Raises UsageError if a number is negative."""
    if min(limit or 0, offset) < 0:
        raise UsageError("limit and offset cannot be negative")
    return slice(offset, None if limit is None else offset + limit)


def latest(record: Record, person: int | None, places: Sequence[str] | None, ungrouped: bool) -> list[int]:
    """Return the ids of faces, the last first: all, or only a person's, those at some places, or nobody's."""
    conditions: dict[str, list[object]] = {"1": []}
    if person is not None:
        conditions["id IN (SELECT face FROM members WHERE person = ?)"] = [person]
    if places is not None:
        photos = (record.photo_at(place)[0] for place in places)
        conditions[f"photo IN {AMONG}"] = [listed(photo.id for photo in photos if photo)]
    if ungrouped:
        conditions["id NOT IN (SELECT face FROM members)"] = []
    parameters = (value for values in conditions.values() for value in values)
    return sorted(record.column(f"SELECT id FROM faces WHERE {' AND '.join(conditions)}", *parameters), reverse=True)


def entry(record: Record, face: StoredFace) -> Entry:
    """Return what a user sees of a stored face."""
    inferred = bool(face.name) and face.source == "inferred"
    where = face.id, record.image_of(face.photo), rounded(face.box)
    return Entry(*where, face.name, face.caption, face.person, face.source, inferred, face.time)


def entries(record: Record, ids: Sequence[int]) -> Iterator[Entry]:
    """Yield the faces with these ids, in that order. Raises DataError if one is gone."""
    for first in range(0, len(ids), FACES_AT_ONCE):
        part = ids[first : first + FACES_AT_ONCE]
        faces = {face.id: face for face in stored(record, part)}
        yield from (entry(record, faces[face]) for face in part)


def rounded(corners: np.ndarray) -> Box:
    """Return a box to a tenth of a pixel."""
    return tuple(corners.astype(float).round(1).tolist())


def stored(record: Record, ids: Sequence[int]) -> list[StoredFace]:
    """Return the faces with these ids. Raises DataError if one is gone."""
    faces = record.faces(ids)
    if gone := set(ids) - {face.id for face in faces}:
        raise DataError(f"face {min(gone)}: no longer in {record.folder}; search again")
    return faces


def embedded(record: Record, face_id: int) -> Embeddings:
    """Return a stored face as a query. Raises DataError if it is gone."""
    (face,), details = stored(record, [face_id]), np.zeros(1, DETAILS)
    details["damage"] = face.damage
    columns = [record.image_of(face.photo)], face.box[None], vectors_of([face]), [face.caption], [1], details
    original = stacked([face.original]).astype(np.float32) if face.original else None
    return Embeddings(*columns, record.fingerprint or "", origin=face.origin or "", originals=original)
