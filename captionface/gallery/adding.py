"""Add photos to a gallery. Content that it already holds is only linked to its path, and never embedded again."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from captionface.console import progress
from captionface.errors import DataError, ImageError, NoFaceError, UsageError
from captionface.faces.finder import BATCH, Face, InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.gallery.entries import captioned, counterparts, inherit, stored_faces
from captionface.gallery.inputs import Additions, photos_in
from captionface.gallery.record import Photo, Record, StoredFace
from captionface.io.images import file_digest
from captionface.io.labels import Label, tidy
from captionface.pipeline import CaptionFace
from captionface.runtime.threads import in_order

Status = Literal["added", "changed", "moved", "copy", "labelled", "unchanged", "no face"]

EMBEDDED_AT_ONCE = 5000  # photos in a transaction, when they need no work


@dataclass(frozen=True)
class Change:
    """What became of one photo. It is on the disk by the time that it is reported."""

    image: str
    status: Status
    faces: int


class File(NamedTuple):
    place: str
    stamp: str | None
    digest: bytes | None  # None if it cannot be read, which embedding will then report


class Adder:
    def __init__(
        self,
        record: Record,
        model: CaptionFace,
        inputs: Additions,
        labels: Mapping[str, Label],
        options: InputOptions,
        on_change: Callable[[Change], object],
    ) -> None:
        self._record, self._model, self._inputs, self._labels = record, model, inputs, labels
        self._options, self._on_change = options, on_change
        self._claims: dict[tuple[bytes, str], tuple[str, str]] = {}  # the first label that each content was given
        self._changes: list[Change] = []
        self._left: set[int] = set()  # photos that have lost a path in this transaction
        self._counts: Counter[str] = Counter()

    def run(self) -> Counter[str]:
        files = self._read_files()
        while files := self._link_known(files):
            firsts = {file.digest or file.place: file for file in reversed(files)}
            self._embed_files([file for file in files if firsts[file.digest or file.place] is file])
            files = [file for file in files if firsts[file.digest or file.place] is not file]  # their copies
        for embedded in self._inputs.embedded:
            photos = (
                rows for rows in photos_in(embedded) if self._claim(embedded.paths[rows[0]], _digest(embedded, rows))
            )
            while part := list(islice(photos, EMBEDDED_AT_ONCE)):
                with self._transaction():
                    self._store(embedded, part, {})
        return self._counts

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._record.writing():
            yield
            self._record.drop_if_pathless(self._left)
        changes, self._changes, self._left = self._changes, [], set()
        for change in changes:
            self._counts[change.status] += 1
            self._on_change(change)
        for change in changes:
            if change.status == "no face" and change.image in self._inputs.named:
                self._options.fail(NoFaceError(f"{self._inputs.files[change.image]}: no face found"))

    def _read_files(self) -> list[File]:
        """Each file's digest: the recorded one if its size and times are as they were."""
        record, stamps = self._record, {place: _stamp(place) for place in self._inputs.files}
        with record.reading():
            known = {}
            for place, stamp in stamps.items():
                photo, then = record.photo_at(place)
                if photo and stamp and stamp == then:
                    known[place] = photo.digest
                elif stamp and not photo and self._is_faceless(key := _stamp_key(place, stamp)):
                    known[place] = key
        unknown = [place for place in stamps if place not in known]
        digests = known | dict(zip(progress(unknown, "Checking"), in_order(file_digest, unknown), strict=True))
        files = [File(place, stamp, digests[place]) for place, stamp in stamps.items()]
        return [file for file in files if not file.digest or self._claim(file.place, file.digest)]

    def _claim(self, place: str, digest: bytes) -> bool:
        """Whether the photo's label agrees with those of its copies, with which it shares its faces."""
        for field, text in zip(Label._fields, self._labels.get(place, ()), strict=False):
            if text and (first := self._claims.setdefault((digest, field), (place, text)))[1] != text:
                self._options.fail(DataError(f"{place}: the same photo as {first[0]}, which has another {field}"))
                return False
        return True

    def _link_known(self, files: Sequence[File]) -> list[File]:
        """Returns the files that have to be embedded. One transaction, so that files may swap their names."""
        record, unknown, arrived = self._record, [], set()
        if not files:
            return []
        with self._transaction():
            for file in files:
                if file.digest and (photo := record.photo(file.digest)):
                    status = self._link(file.place, photo.id, file.stamp)
                    if status in ("moved", "copy"):
                        arrived.add(photo.id)
                    label = self._labels.get(file.place, Label())
                    if not self._settle(
                        file.place, photo, status, label, self._options.aligned, self._options.face == "all"
                    ):
                        unknown.append(file)
                elif file.digest and self._is_faceless(file.digest):
                    self._mark_faceless(file)
                else:
                    unknown.append(file)
            for file in unknown:  # new content at a path whose old content has moved on is no edit of it
                before = record.photo_at(file.place)[0]
                if before and file.digest and before.digest != file.digest and before.id in arrived:
                    record.unlink(file.place)
        return unknown

    def _link(self, place: str, photo: int, stamp: str | None) -> Status:
        record = self._record
        before, then = record.photo_at(place)
        if before and before.id == photo:
            if stamp and stamp != then:
                record.link(place, photo, stamp)
            return "unchanged"
        others = record.places(photo)
        gone = [other for other in others if not os.path.exists(other)] if stamp else []  # noqa: PTH110 (never raises)
        for other in gone:
            record.unlink(other)
        record.link(place, photo, stamp)
        self._left.update([before.id] if before else [])
        return "copy" if others and not gone and not before else "moved"

    def _settle(self, place: str, photo: Photo, status: Status, label: Label, aligned: bool, complete: bool) -> bool:
        """If a stored photo's vectors will do, name it, report it and return True."""
        faces = self._record.faces_of(photo.id)
        main = next((face for face in faces if face.main), None)
        if photo.aligned != aligned or complete > photo.complete:
            return False
        if label != Label() and (main is None or label.caption not in (None, main.caption)):
            return False
        if main and label.person not in (None, main.person):
            self._record.execute("UPDATE faces SET person = ? WHERE id = ?", [label.person, main.id])
            status = "labelled" if status == "unchanged" else status
        self._changes.append(Change(place, status, len(faces)))
        return True

    def _embed_files(self, files: Sequence[File]) -> None:
        with self._record.reading():
            self._record.check_fingerprint(self._model.fingerprint)
        faces: list[Face] = []
        captions: list[str | None] = []
        waiting: list[File] = []
        results = self._model.finder.find_each((file.place for file in files), self._options)
        for count, (file, found) in enumerate(zip(progress(files, "Adding"), results, strict=True), 1):
            try:
                if isinstance(found, ImageError):
                    raise found
                captions += [self._caption(file, found[0]), *[None] * (len(found) - 1)]
                faces += found
                waiting.append(file)
            except NoFaceError:
                waiting.append(file)
            except (ImageError, DataError) as error:
                self._options.fail(error)
            if max(len(faces), len(waiting)) >= BATCH or count == len(files):
                embedded = self._model.embed_faces(faces, captions)
                with self._transaction():
                    self._store(embedded, list(photos_in(embedded)), {file.place: file.stamp for file in waiting})
                    for faceless in (file for file in waiting if file.place not in embedded.paths):
                        self._mark_faceless(faceless)
                faces, captions, waiting = [], [], []

    def _caption(self, file: File, main: Face) -> str | None:
        """The caption to fuse with a photo's main face: the given one, or the one that this face had before."""
        if caption := self._labels.get(file.place, Label()).caption:
            try:
                if self._model.fuser:
                    self._model.fuser.text.tokenise([caption])
            except UsageError as error:
                raise DataError(f"{file.place}: {error}") from error
            return caption
        with self._record.reading():
            before = self._record.photo_at(file.place)[0]
            old = [face for face in self._record.faces_of(before.id) if face.caption] if before else []
        if before and old:
            new = stored_faces(self._model.embed_faces([main], [None]), range(1))
            for _, j in counterparts(new, old, before.digest == main.digest and before.aligned == main.aligned):
                return old[j].caption
        return None

    def _store(self, embedded: Embeddings, photos: Sequence[range], stamps: Mapping[str, str | None]) -> None:
        record = self._record
        if photos:
            record.check_fingerprint(embedded.fingerprint)
            record.upgrade()
            record.execute("UPDATE state SET fingerprint = ?1 WHERE fingerprint IS NOT ?1", [embedded.fingerprint])
        for rows in photos:
            place, digest, aligned = (
                embedded.paths[rows[0]],
                _digest(embedded, rows),
                embedded.details["aligned"][rows[0]],
            )
            given, complete = self._labels.get(place, Label()), len(rows) >= embedded.faces_in_image[rows[0]]
            label = Label(given.person, given.caption or tidy(embedded.captions[rows[0]]))
            if same := record.photo(digest):
                status = self._link(place, same.id, stamps.get(place))
                if self._settle(place, same, status, label, bool(aligned), complete):
                    continue
            before = same or record.photo_at(place)[0]
            faces: list[StoredFace] = stored_faces(embedded, rows)
            faces[0] = captioned(faces[0], label.caption)._replace(person=label.person)
            same_pixels = bool(same and same.aligned == aligned)
            if before:
                faces = inherit(faces, record.faces_of(before.id), same_pixels)
                complete = complete or (same_pixels and bool(before.complete))
                self._left.add(before.id)
            record.link(place, record.put(digest, bool(aligned), complete, faces), stamps.get(place))
            self._changes.append(Change(place, "changed" if before else "added", len(faces)))

    # A photo without a face is remembered by hashes alone: nothing could later be asked to remove its path.
    def _is_faceless(self, key: bytes) -> bool:
        return bool(self._record.execute("SELECT 1 FROM faceless WHERE key = ?", [self._salted(key)]).fetchone())

    def _mark_faceless(self, file: File) -> None:
        before = self._record.photo_at(file.place)[0]
        if before and before.digest == file.digest:  # held as an aligned crop, or the reverse, and stays so
            self._changes.append(Change(file.place, "no face", 0))
            return
        keys = [file.digest, _stamp_key(file.place, file.stamp) if file.stamp else None]
        self._record.executemany("INSERT OR IGNORE INTO faceless VALUES (?)", [[self._salted(k)] for k in keys if k])
        if before:
            self._record.unlink(file.place)
            self._left.add(before.id)
        self._changes.append(Change(file.place, "no face", 0))

    def _salted(self, key: bytes) -> bytes:
        return key[:16] + bytes([self._options.aligned])


def _digest(embedded: Embeddings, rows: range) -> bytes:
    return embedded.details["digest"][rows[0]].tobytes()


def _stamp(place: str) -> str | None:
    """Changes whenever the file does, even if a tool puts its time of modification back."""
    try:
        stat = os.stat(place)  # noqa: PTH116 (called for every photo; Path is slower)
    except (OSError, ValueError):
        return None
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _stamp_key(place: str, stamp: str) -> bytes:
    return hashlib.sha256(os.fsencode(f"{place}\0{stamp}")).digest()
