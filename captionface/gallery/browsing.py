"""Look at stored faces, and name them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from captionface.errors import DataError, UsageError
from captionface.faces.finder import Box
from captionface.fusion.embeddings import DETAILS, Embeddings
from captionface.gallery.record import AMONG, Record, StoredFace, stacked
from captionface.io.labels import tidy

MAX_NAME = 200


@dataclass(frozen=True)
class Entry:
    id: int  # a face keeps it until its photo is added anew
    image: str
    box: Box
    person: str | None
    caption: str | None


def entry(record: Record, face: StoredFace) -> Entry:
    assert face.id is not None
    return Entry(face.id, record.image_of(face.id), rounded(face.box), face.person, face.caption)


def rounded(corners: np.ndarray) -> Box:
    return tuple(corners.astype(float).round(1).tolist())


def stored(record: Record, ids: Sequence[int]) -> list[StoredFace]:
    faces = record.faces(np.array(ids, object))
    if gone := set(ids) - {face.id for face in faces}:
        raise DataError(f"face {min(gone)}: no longer in {record.folder}; search again")
    return faces


def latest(record: Record, person: str | None, count: int) -> list[Entry]:
    where, values = ("WHERE person = ?", [tidy(person)]) if person is not None else ("", [])
    rows = record.execute(f"SELECT id FROM faces {where} ORDER BY id DESC LIMIT ?", [*values, count])
    return [entry(record, face) for face in stored(record, [row for (row,) in rows])[::-1]]


def embedded(record: Record, face_id: int) -> Embeddings:
    """A stored face, as a query."""
    (face,), details = stored(record, [face_id]), np.zeros(1, DETAILS)
    details["damage"], vector = face.damage, stacked([face.vector]).astype(np.float32)
    place, fingerprint = record.image_of(face_id), record.fingerprint or ""
    origin, original = face.origin or "", stacked([face.original]).astype(np.float32) if face.original else None
    return Embeddings([place], face.box[None], vector, [face.caption], [1], details, fingerprint, origin, original)


def name(record: Record, ids: Sequence[int], person: str | None) -> None:
    if person is not None and not 0 < len(tidy(person) or "") <= MAX_NAME:
        raise UsageError(f"a name needs 1 to {MAX_NAME} characters")
    stored(record, ids)
    record.execute(f"UPDATE faces SET person = ? WHERE id IN {AMONG}", [person and tidy(person), json.dumps(list(ids))])
