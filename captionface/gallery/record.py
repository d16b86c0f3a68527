"""What a gallery holds: photos by their content, the paths that they were seen at, their faces, and whose those are.

Every method is called inside `reading` or `editing`. A *place* is a path as the gallery spells it. A video is a photo
whose faces have a time.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from captionface.errors import GalleryError
from captionface.gallery.database import Database
from captionface.gallery.names import NameSource, name_key
from captionface.text import vocabulary

HALF, SINGLE = np.dtype("<f2"), np.dtype("<f4")
AMONG = "(SELECT value FROM json_each(?))"  # any number of ids as one parameter, which `listed` makes
FORGOTTEN = "<forgotten "  # starts the place of a photo whose path held a removed person's name
FACES = "faces LEFT JOIN members ON face = faces.id LEFT JOIN people ON people.id = members.person"


class Photo(NamedTuple):
    """A file's content: its SHA-256, whether it was taken as an aligned crop, and whether all its faces were taken."""

    id: int
    digest: bytes
    aligned: bool
    complete: bool


class StoredFace(NamedTuple):
    """A row of `faces`, with its person. schema.py describes the columns."""

    main: bool
    caption: str | None
    points: bytes
    damage: float  # the estimated severity, under the name of its column
    attributes: bytes
    vector: bytes
    origin: str | None = None
    original: bytes | None = None
    time: float | None = None
    since: float | None = None
    until: float | None = None
    id: int = 0  # until it is stored
    photo: int = 0
    person: int | None = None
    source: NameSource | None = None
    cluster: int | None = None
    name: str | None = None
    settled: bool | None = None

    @property
    def box(self) -> np.ndarray:
        """x1, y1, x2, y2 in the upright photo."""
        return np.frombuffer(self.points, SINGLE)[:4]

    @property
    def landmarks(self) -> np.ndarray:
        """The five points [5, 2] that align the face."""
        return np.frombuffer(self.points, SINGLE)[4:].reshape(5, 2)

    def appears_with(self, other: StoredFace) -> bool:
        """Return whether two faces of one file are seen at the same moment, as those of a still photo always are."""
        return (self.since or 0) <= (other.until or 0) and (other.since or 0) <= (self.until or 0)


OWN_COLUMNS = StoredFace._fields[: StoredFace._fields.index("id")]
COLUMNS = ", ".join([*OWN_COLUMNS, "faces.id, photo, members.person, source, cluster, name, settled"])


def listed(ids: Iterable[int] | np.ndarray) -> str:
    """Return ids as the parameter of AMONG."""
    return json.dumps(ids.tolist() if isinstance(ids, np.ndarray) else list(map(int, ids)))


def stacked(blobs: Sequence[bytes]) -> np.ndarray:
    """Return at least one stored vector as float16 [faces, width]."""
    return np.frombuffer(b"".join(blobs), HALF).reshape(len(blobs), -1)


def vectors_of(faces: Sequence[StoredFace]) -> np.ndarray:
    """Return the vectors of at least one face as float32 [faces, width]."""
    return stacked([face.vector for face in faces]).astype(np.float32)


def estimates(blobs: Sequence[bytes]) -> np.ndarray:
    """Return stored appearance estimates as float16 [faces, SIZE]. Those that a narrower row lacks are NaN."""
    unknown = np.full(vocabulary.SIZE, np.nan, HALF).tobytes()
    return stacked([blob + unknown[len(blob) :] for blob in blobs])


def withheld_key(photo: bytes | str) -> bytes:
    """Return the hash by which a removal remembers a photo's digest or its place."""
    return hashlib.sha256(b"withheld " + os.fsencode(photo)).digest()[:16]


class Record(Database):
    """The queries that several parts of the gallery share."""

    @property
    def fingerprint(self) -> str | None:
        """That of the model which made the vectors. None while there are no faces, when any model's are welcome."""
        return self.value("SELECT fingerprint FROM state WHERE EXISTS (SELECT 1 FROM faces)")

    @property
    def width(self) -> int | None:
        """The number of coordinates of the vectors. None while there are no faces."""
        return self.value("SELECT length(vector) / 2 FROM faces")

    def check_fingerprint(self, fingerprint: str) -> None:
        """Raise GalleryError unless a model with this fingerprint made the vectors."""
        if self.fingerprint not in (None, fingerprint):
            raise GalleryError(
                f"{self.folder}: was made with other weights or preprocessing, so the vectors cannot be compared; "
                f"use the --encoder, --weights and release that made it, or run captionface index rebuild {self.folder}"
            )

    def photo(self, digest: bytes) -> Photo | None:
        """Return the photo with this SHA-256, if the gallery holds it."""
        row = self.execute("SELECT * FROM photos WHERE digest = ?", [digest]).fetchone()
        return row and Photo(*row)

    def photo_at(self, place: str) -> tuple[Photo | None, str | None]:
        """Return the photo that was last seen at a place, and the file's stamp then."""
        query = "SELECT photos.*, stamp FROM paths JOIN photos ON photo = id WHERE path = ?"
        row = self.execute(query, [os.fsencode(place)]).fetchone()
        return (Photo(*row[:-1]), row[-1]) if row else (None, None)

    def places(self, photo: int) -> list[str]:
        """Return the places of a photo and its copies."""
        return list(map(os.fsdecode, self.column("SELECT path FROM paths WHERE photo = ?", photo)))

    def paths_under(self, folder: str) -> list[str]:
        """Return the places in a folder and its subfolders."""
        start = os.fsencode(folder.rstrip(os.sep) + os.sep)
        end = start[:-1] + bytes([start[-1] + 1])
        return list(map(os.fsdecode, self.column("SELECT path FROM paths WHERE path >= ? AND path < ?", start, end)))

    def image_of(self, photo: int) -> str:
        """Return a place of a photo; of several, one that exists."""
        places = self.places(photo)
        return max(places, key=os.path.exists) if len(places) > 1 else places[0]

    def faces_where(self, condition: str, *parameters: object) -> list[StoredFace]:
        """Return the faces that meet an SQL condition on FACES, in the order of their ids."""
        rows = self.execute(f"SELECT {COLUMNS} FROM {FACES} WHERE {condition} ORDER BY faces.id", parameters)
        return list(map(StoredFace._make, rows))

    def faces_of(self, photo: int) -> list[StoredFace]:
        """Return a photo's faces."""
        return self.faces_where("photo = ?", photo)

    def faces(self, ids: Iterable[int] | np.ndarray) -> list[StoredFace]:
        """Return those of these faces that are still there, in the order of their ids."""
        return self.faces_where(f"faces.id IN {AMONG}", listed(ids))

    def members(self, person: int) -> list[int]:
        """Return the ids of a person's faces."""
        return self.column("SELECT face FROM members WHERE person = ? ORDER BY face", person)

    def person_named(self, name: str) -> int | None:
        """Return the id of the person who has this name, in any letter case."""
        return self.value("SELECT id FROM people WHERE key = ?", name_key(name))

    def nearest(self, ids: np.ndarray, vector: np.ndarray, count: int) -> np.ndarray:
        """Return the `count` of these faces that score highest against a vector."""
        if len(ids) <= count:
            return ids
        ids = np.sort(ids)
        vectors = stacked(self.column(f"SELECT vector FROM faces WHERE id IN {AMONG} ORDER BY id", listed(ids)))
        return ids[np.argsort(-(vectors.astype(np.float32) @ vector))[:count]]

    def count(self, after: int = 0) -> int:
        """Count the faces whose id is above `after`."""
        return int(self.value(f"SELECT count(*) FROM faces{f' WHERE id > {after:d}' if after else ''}"))

    def scan(self, after: int = 0, rows: int = 20_000) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the ids, estimates and vectors of the faces whose id is above `after`, some rows at a time."""
        query = "SELECT id, attributes, vector FROM faces WHERE id > ? ORDER BY id LIMIT ?"
        while part := self.execute(query, [after, rows]).fetchall():
            ids, attributes, vectors = zip(*part, strict=True)
            yield np.array(ids), estimates(attributes), stacked(vectors)
            after = ids[-1]

    def put(self, digest: bytes, aligned: bool, complete: bool, faces: Iterable[StoredFace]) -> int:
        """Store a photo with these faces and no others, and return its id. Its places stay."""
        query = "INSERT INTO photos VALUES (NULL, ?, ?, ?) ON CONFLICT (digest) DO UPDATE SET aligned = ?, complete = ?"
        self.execute(query, [digest, aligned, complete, aligned, complete])
        photo = self.value("SELECT id FROM photos WHERE digest = ?", digest)
        old = self.column("SELECT id FROM faces WHERE photo = ?", photo)
        query = f"INSERT INTO faces (photo, {', '.join(OWN_COLUMNS)}) VALUES (?{', ?' * len(OWN_COLUMNS)})"
        for face in faces:
            stored = self.execute(query, [photo, *face[: len(OWN_COLUMNS)]]).lastrowid
            if stored and face.person and face.source:
                self.assign([stored], face.person, face.source)
        self.executemany("DELETE FROM faces WHERE id = ?", [[face] for face in old])  # last, or a person might go too
        return int(photo)

    def new_person(self, name: str | None, settled: bool = True) -> int:
        """Make a person, who must be given a face in this transaction, and return their id."""
        values = [name, name and name_key(name), settled]
        return self.execute("INSERT INTO people VALUES (NULL, ?, ?, ?)", values).lastrowid or 0

    def assign(self, faces: Iterable[int], person: int, source: NameSource) -> None:
        """Give faces to a person. Whoever is left without a face goes."""
        query = """INSERT INTO members VALUES (?1, ?2, ?3, NULL) ON CONFLICT (face)
            DO UPDATE SET cluster = CASE person WHEN ?2 THEN cluster END, person = ?2, source = ?3"""
        self.executemany(query, [(face, person, source) for face in faces])

    def set_caption(self, face: StoredFace) -> None:
        """Store a face's caption, and the estimates that it has changed."""
        self.execute(
            "UPDATE faces SET caption = ?, attributes = ? WHERE id = ?", [face.caption, face.attributes, face.id]
        )

    def link(self, place: str, photo: int, stamp: str | None) -> None:
        """Record that a photo is at a place, whatever was there before."""
        self.execute("REPLACE INTO paths VALUES (?, ?, ?)", [os.fsencode(place), photo, stamp])

    def unlink(self, place: str) -> None:
        """Forget a place. Its photo stays until `drop_if_pathless`."""
        self.execute("DELETE FROM paths WHERE path = ?", [os.fsencode(place)])

    def drop_if_pathless(self, photos: Iterable[int]) -> None:
        """Delete those of these photos that have no place left, with their faces."""
        query = "DELETE FROM photos WHERE id = ? AND NOT EXISTS (SELECT 1 FROM paths WHERE photo = photos.id)"
        self.executemany(query, [[photo] for photo in photos])

    def withhold(self, photos: Iterable[bytes | str]) -> None:
        """Remember that the files with these digests or at these places are to gain no face."""
        self.executemany("INSERT OR IGNORE INTO withheld VALUES (?)", [[withheld_key(photo)] for photo in photos])

    def is_withheld(self, photo: bytes | str) -> bool:
        """Return whether a face was removed from the file with this digest or at this place."""
        return bool(self.value("SELECT 1 FROM withheld WHERE key = ?", withheld_key(photo)))
