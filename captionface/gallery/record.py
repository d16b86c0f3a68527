"""What a gallery holds: photos by their content, the paths that they were seen at, and their faces.

Every method is called inside `reading` or `writing`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from captionface.errors import GalleryError
from captionface.gallery.database import Database

HALF, SINGLE = np.dtype("<f2"), np.dtype("<f4")
AMONG = "(SELECT value FROM json_each(?))"  # any number of ids as one parameter


class Photo(NamedTuple):
    id: int
    digest: bytes
    aligned: bool
    complete: bool


class StoredFace(NamedTuple):
    id: int | None  # None until it is stored
    main: bool
    person: str | None
    caption: str | None
    points: bytes
    damage: float  # the estimated severity, under the name of its column
    attributes: bytes
    vector: bytes
    origin: str | None = None  # if the vector is migrated, the fingerprint of the model that embedded the face
    original: bytes | None = None  # and that model's vector

    @property
    def box(self) -> np.ndarray:
        return np.frombuffer(self.points, SINGLE)[:4]

    @property
    def landmarks(self) -> np.ndarray:
        return np.frombuffer(self.points, SINGLE)[4:].reshape(5, 2)


FACE = ", ".join(StoredFace._fields)
FACE_IN_FORMAT_1 = FACE.replace("origin, original", "NULL, NULL")


def stacked(blobs: Sequence[bytes]) -> np.ndarray:
    """Stored vectors or attributes as float16 [faces, width]. There must be at least one."""
    return np.frombuffer(b"".join(blobs), HALF).reshape(len(blobs), -1)


class Record(Database):
    @property
    def fingerprint(self) -> str | None:
        """None while there are no faces, when any model's are welcome."""
        row = self.execute("SELECT fingerprint FROM state WHERE EXISTS (SELECT 1 FROM faces)").fetchone()
        return row and row[0]

    def check_fingerprint(self, fingerprint: str) -> None:
        if self.fingerprint not in (None, fingerprint):
            raise GalleryError(
                f"{self.folder}: was made with other weights or preprocessing, so the vectors cannot be compared; "
                f"use the --encoder, --weights and release that made it, or run captionface index rebuild {self.folder}"
            )

    def photo(self, digest: bytes) -> Photo | None:
        row = self.execute("SELECT * FROM photos WHERE digest = ?", [digest]).fetchone()
        return row and Photo(*row)

    def photo_at(self, place: str) -> tuple[Photo | None, str | None]:
        """The photo that was last seen at a path, and the file's stamp then."""
        query = "SELECT photos.*, stamp FROM paths JOIN photos ON photo = id WHERE path = ?"
        row = self.execute(query, [os.fsencode(place)]).fetchone()
        return (Photo(*row[:-1]), row[-1]) if row else (None, None)

    def places(self, photo: int) -> list[str]:
        return [os.fsdecode(path) for (path,) in self.execute("SELECT path FROM paths WHERE photo = ?", [photo])]

    def paths_under(self, folder: str) -> list[str]:
        start = os.fsencode(folder.rstrip(os.sep) + os.sep)
        end = start[:-1] + bytes([start[-1] + 1])
        return [
            os.fsdecode(p) for (p,) in self.execute("SELECT path FROM paths WHERE path >= ? AND path < ?", [start, end])
        ]

    def faces_of(self, photo: int) -> list[StoredFace]:
        return self._faces("photo = ?", photo)

    def faces(self, ids: np.ndarray) -> list[StoredFace]:
        """In the order of their ids."""
        return self._faces(f"id IN {AMONG}", json.dumps(ids.tolist()))

    def _faces(self, condition: str, value: object) -> list[StoredFace]:
        query = f"SELECT {FACE if self.format > 1 else FACE_IN_FORMAT_1} FROM faces WHERE {condition} ORDER BY id"
        return list(map(StoredFace._make, self.execute(query, [value])))

    def nearest(self, ids: np.ndarray, vector: np.ndarray, count: int) -> np.ndarray:
        """The `count` of these faces that score highest against a vector."""
        if len(ids) <= count:
            return ids
        ids = np.sort(ids)
        rows = self.execute(f"SELECT vector FROM faces WHERE id IN {AMONG} ORDER BY id", [json.dumps(ids.tolist())])
        return ids[np.argsort(-(stacked([blob for (blob,) in rows]).astype(np.float32) @ vector))[:count]]

    def image_of(self, face: int | None) -> str:
        """A path of the face's photo; of several, one that exists."""
        places = self.places(self.execute("SELECT photo FROM faces WHERE id = ?", [face]).fetchone()[0])
        return max(places, key=os.path.exists) if len(places) > 1 else places[0]

    def count_photos(self) -> int:
        return int(self.execute("SELECT count(*) FROM photos").fetchone()[0])

    def count(self, after: int = 0) -> int:
        """Of the faces whose id is above `after`."""
        query = ("SELECT count(*) FROM faces WHERE id > ?", [after]) if after else ("SELECT count(*) FROM faces", [])
        return int(self.execute(*query).fetchone()[0])

    def scan(self, after: int = 0, rows: int = 20_000) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The ids, attributes and vectors of the faces whose id is above `after`, some rows at a time."""
        query = "SELECT id, attributes, vector FROM faces WHERE id > ? ORDER BY id LIMIT ?"
        while part := self.execute(query, [after, rows]).fetchall():
            ids, attributes, vectors = zip(*part, strict=True)
            yield np.array(ids), stacked(attributes), stacked(vectors)
            after = ids[-1]

    def put(self, digest: bytes, aligned: bool, complete: bool, faces: Iterable[StoredFace]) -> int:
        """Store a photo with these faces and no others. Its paths stay."""
        query = "INSERT INTO photos VALUES (NULL, ?, ?, ?) ON CONFLICT (digest) DO UPDATE SET aligned = ?, complete = ?"
        self.execute(query, [digest, aligned, complete, aligned, complete])
        (photo,) = self.execute("SELECT id FROM photos WHERE digest = ?", [digest]).fetchone()
        self.execute("DELETE FROM faces WHERE photo = ?", [photo])
        query = f"INSERT INTO faces (photo, {FACE}) VALUES (?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self.executemany(query, [(photo, *face[1:]) for face in faces])
        return int(photo)

    def link(self, place: str, photo: int, stamp: str | None) -> None:
        self.execute("REPLACE INTO paths VALUES (?, ?, ?)", [os.fsencode(place), photo, stamp])

    def unlink(self, place: str) -> None:
        self.execute("DELETE FROM paths WHERE path = ?", [os.fsencode(place)])

    def drop_if_pathless(self, photos: Iterable[int]) -> None:
        query = "DELETE FROM photos WHERE id = ? AND NOT EXISTS (SELECT 1 FROM paths WHERE photo = photos.id)"
        self.executemany(query, [[photo] for photo in photos])
