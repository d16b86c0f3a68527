"""Add photos and videos to a gallery. Content that it already holds is only linked to its path, not embedded again."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from captionface.console import progress
from captionface.errors import DataError, ImageError, NoFaceError, UsageError
from captionface.faces.finder import BATCH, Face, InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.gallery.entries import embed_found, same_faces, stored_faces, thresholds_if_any
from captionface.gallery.inputs import Additions, photos_in, stamp_of
from captionface.gallery.labelling import Labeller, face_meant
from captionface.gallery.labels import Label, OnNote, xmp_labels
from captionface.gallery.record import Photo, Record, StoredFace, withheld_key
from captionface.gallery.storing import Content, Status, Store, aside
from captionface.gallery.tracking import follow_faces
from captionface.io.images import file_digest
from captionface.io.labels import tidy
from captionface.io.video import is_video
from captionface.pipeline import CaptionFace
from captionface.runtime.threads import in_order

EMBEDDED_AT_ONCE = 5000  # photos in a transaction, when they need no work


@dataclass(frozen=True)
class Change:
    """What became of one photo or video. It is on the disk when it is reported.

    Attributes:
        image: Its path.
        status: What was done.
        faces: How many faces it has in the gallery.
    """

    image: str
    status: Status
    faces: int


@dataclass
class Adder:
    """One call of `Gallery.add`.

    Attributes:
        record: The gallery's.
        model: Finds and embeds the faces.
        inputs: What is added.
        labels: What the caller said of it, by place.
        options: Which faces are taken, and who hears of bad inputs.
        restore: Whether faces that were removed may come back.
        on_change: Is told what became of each photo.
        on_note: Is told what was done otherwise than the caller may expect.
    """

    record: Record
    model: CaptionFace
    inputs: Additions
    labels: Mapping[str, list[Label]]
    options: InputOptions
    restore: bool
    on_change: Callable[[Change], object]
    on_note: OnNote
    _counts: Counter[str] = field(default_factory=Counter)
    _changes: list[Change] = field(default_factory=list)  # of this transaction
    _held_back: list[Change] = field(default_factory=list)  # unchanged so far, but a label of theirs waits

    def run(self) -> Counter[str]:
        """Do the work, and count the photos by their status."""
        self._thresholds = thresholds_if_any(self.model)
        self._labeller = Labeller(self.record, self._thresholds, self.inputs.loose)
        self._store = Store(self.record, self._thresholds, self._labeller.notes.append)
        unknown = self._link_known(self._read_files())
        if unknown:
            with self.record.reading():
                self.record.check_fingerprint(self.model.fingerprint)
        self._embed_photos([content for content in unknown if not is_video(content.place)])
        self._embed_videos([content for content in unknown if is_video(content.place)])
        for embedded in self.inputs.embedded:
            photos = photos_in(embedded) if self._has_our_width(embedded) else iter(())
            while part := list(islice(photos, EMBEDDED_AT_ONCE)):
                with self._transaction():
                    self._use_vectors(embedded.fingerprint)
                    for rows in part:
                        self._add_embedded(embedded, rows)
        with self._transaction():
            labelled = self._labeller.finish()
            self._changes = [replace(c, status="labelled") if c.image in labelled else c for c in self._held_back]
        if count := self._counts["withheld"]:
            self.on_note(f"faces that were removed are left out of {count:,} of the photos; --restore brings them back")
        return self._counts

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self.record.editing():
            yield
            self._store.drop_pathless()
        changes, errors, notes = self._changes, list(self._labeller.errors), list(self._labeller.notes)
        self._changes, self._labeller.errors[:], self._labeller.notes[:] = [], [], []
        for change in changes:
            self._counts[change.status] += 1
            self.on_change(change)
        for text in notes:
            self.on_note(text)
        faceless = (change.image for change in changes if change.status == "no face")
        for place in filter(self.inputs.named.__contains__, faceless):
            self.options.fail(NoFaceError(f"{self.inputs.files[place]}: no face found"))
        for error in errors:
            self.options.fail(error)

    def _read_files(self) -> list[Content]:
        """Group the files by their digest, which is the recorded one if a file's stamp is as it was."""
        record, stamps, known = self.record, {place: stamp_of(place) for place in self.inputs.files}, {}
        with record.reading():
            for place, stamp in stamps.items():
                photo, then = record.photo_at(place)
                if photo and stamp and stamp == then:
                    known[place] = photo.digest
                elif stamp and not photo and self._is_faceless(key := _stamp_key(place, stamp)):
                    known[place] = key
        unknown = [place for place in stamps if place not in known]
        digests = known | dict(zip(progress(unknown, "Checking"), in_order(file_digest, unknown), strict=True))
        contents: dict[bytes | str, Content] = {}
        for place, stamp in stamps.items():
            content = contents.setdefault(digests[place] or place, Content(digests[place], {}, []))
            content.stamps[place] = stamp
            content.labels += self.labels.get(place, ())
            if place not in known:
                self._read_xmp(content, place)
        return list(contents.values())

    def _read_xmp(self, content: Content, place: str) -> None:
        if content.digest and place not in content.xmp_read and not is_video(place):
            content.xmp_read.add(place)
            content.labels += xmp_labels(place, self.options.fail)

    def _link_known(self, contents: Sequence[Content]) -> list[Content]:
        """Return the contents that have to be embedded. It is one transaction, so that files may swap their names."""
        record, unknown = self.record, []
        with self._transaction():
            known = []
            for content in contents:
                photo = record.photo(content.digest) if content.digest else None
                restored = self._restore(content)
                if photo:
                    known.append((content, photo, restored, self._store.link(content, photo.id)))
                elif content.digest and self._is_faceless(content.digest):
                    self._mark_faceless(content)
                elif not self._passes_over(content):
                    unknown.append(content)
            self._store.drop_pathless()  # which hands on their names, before any label is weighed against them
            for content, photo, restored, statuses in known:
                aligned = self.options.aligned and not is_video(content.place)
                if restored or not self._settle(content, photo, statuses, aligned, self.options.face == "all"):
                    unknown.append(content)
        return unknown

    def _restore(self, content: Content) -> bool:
        """If that was asked for, forget that faces were removed from this content. Returns whether any were."""
        keys = [[withheld_key(content.digest or b"")], *([withheld_key(place)] for place in content.stamps)]
        return bool(self.restore and self.record.executemany("DELETE FROM withheld WHERE key = ?", keys).rowcount)

    def _passes_over(self, content: Content) -> bool:
        """Report a new content as withheld if it is, and no face of its earlier self is there to be followed."""
        if not content.digest or not self._store.is_withheld(content) or self._store.earlier_faces(content):
            return False
        self.record.withhold([content.digest, *content.stamps])
        self._changes += [Change(place, "withheld", 0) for place in content.stamps]
        return True

    def _settle(
        self, content: Content, photo: Photo, statuses: Mapping[str, Status], aligned: bool, complete: bool
    ) -> bool:
        """If a stored photo's vectors will do, label it, report it and return True."""
        faces = self.record.faces_of(photo.id)
        if self.record.is_withheld(photo.digest):
            statuses = {place: "withheld" if was == "unchanged" else was for place, was in statuses.items()}
        elif photo.aligned != aligned or complete > photo.complete:
            return False
        elif content.labels and faces[0].time is None:
            captions = _captions(content.labels, faces, np.stack([face.box for face in faces]))
            if any(faces[row].caption != caption for row, caption in captions.items()):
                return False
        self._report(content, faces, statuses)
        return True

    def _report(self, content: Content, faces: Sequence[StoredFace], statuses: Mapping[str, Status]) -> None:
        """Label a stored photo, and note what became of each of its files."""
        digest = content.digest or b""
        self._labeller.copies.update(place for place, status in statuses.items() if status == "copy")
        labelled = self._labeller.apply(digest, faces, content.labels) if faces else set()
        for place, status in statuses.items():
            change = Change(place, "labelled" if status == "unchanged" and place in labelled else status, len(faces))
            waits = change.status == "unchanged" and self._labeller.waits_for(digest)
            (self._held_back if waits else self._changes).append(change)

    def _embed_photos(self, contents: Sequence[Content]) -> None:
        waiting: list[tuple[Content, list[Face]]] = []
        captions: list[str | None] = []
        results = self.model.finder.find_each((content.place for content in contents), self.options)
        for count, (content, found) in enumerate(zip(progress(contents, "Adding"), results, strict=True), 1):
            try:
                if isinstance(found, ImageError):
                    raise found
                for place in content.stamps:
                    self._read_xmp(content, place)
                captions += self._captions_to_fuse(content, found)
                waiting.append((replace(content, digest=found[0].digest), found))
            except NoFaceError:
                waiting.append((content, []))
            except (ImageError, DataError) as error:
                self._fail_each(content, error)
            if waiting and (max(len(captions), len(waiting)) >= BATCH or count == len(contents)):
                rows = iter(embed_found(self.model, [face for _, faces in waiting for face in faces], captions))
                with self._transaction():
                    for one, faces in waiting:
                        complete = bool(faces) and len(faces) >= faces[0].faces_in_image
                        self._add(one, [next(rows) for _ in faces], self.options.aligned, complete)
                waiting, captions = [], []

    def _embed_videos(self, contents: Sequence[Content]) -> None:
        for content in progress(contents, "Adding videos"):
            try:
                tracks = follow_faces(self.model, content.place)
            except NoFaceError:
                tracks = []
            except ImageError as error:
                self._fail_each(content, error)
                continue
            faces = [face for face in tracks if face.main or self.options.face == "all"]
            with self._transaction():
                self._add(content, faces, False, len(faces) == len(tracks))

    def _fail_each(self, content: Content, error: ImageError | DataError) -> None:
        for place in content.stamps:
            self.options.fail(type(error)(str(error).replace(content.place, place, 1)))

    def _captions_to_fuse(self, content: Content, found: Sequence[Face]) -> list[str | None]:
        """Return for each face the caption that it is given, or else the one that it had before."""
        captions = _captions(content.labels, [], np.array([face.box for face in found]))
        try:
            if captions and self.model.fuser:
                self.model.fuser.text.tokenise(list(captions.values()))
        except UsageError as error:
            raise DataError(f"{content.place}: {error}") from error
        with self.record.reading():
            earlier = [face for faces in self._store.earlier_faces(content) for face in faces if face.caption]
        if earlier:
            for new, old in same_faces(embed_found(self.model, found), earlier, self._thresholds):
                captions.setdefault(new, earlier[old].caption or "")
        return [captions.get(row) for row in range(len(found))]

    def _add(self, content: Content, faces: list[StoredFace], aligned: bool, complete: bool) -> None:
        if not faces:
            self._mark_faceless(content)
            return
        self._use_vectors(self.model.fingerprint)
        self._report(content, *self._store.put(content, faces, aligned, complete))

    def _add_embedded(self, embedded: Embeddings, rows: range) -> None:
        record, details, place = self.record, embedded.details[rows[0]], embedded.paths[rows[0]]
        digest, aligned = details["digest"].tobytes(), bool(details["aligned"])
        complete, labels = len(rows) >= embedded.faces_in_image[rows[0]], list(self.labels.get(place, ()))
        # Paths repeat between folders and computers, so only the file itself can show that one photo replaced another.
        if (other := record.photo_at(place)[0]) and other.digest != digest and file_digest(place) != digest:
            if not record.photo(digest):
                self._labeller.notes.append(f"{place}: another photo has this path, so both are kept")
            place = aside(place, digest)
            labels = [label._replace(place=place) for label in labels]
        if (caption := tidy(embedded.captions[rows[0]])) and not any(label.caption for label in labels):
            labels.append(Label(place, "label", caption=caption))
        content = Content(digest, {place: None}, labels)
        restored = self._restore(content)
        if photo := record.photo(digest):
            statuses = self._store.link(content, photo.id)
            if not restored and self._settle(content, photo, statuses, aligned, complete):
                return
        elif self._passes_over(content):
            return
        self._report(content, *self._store.put(content, stored_faces(embedded, rows), aligned, complete))

    def _has_our_width(self, embedded: Embeddings) -> bool:
        """The model is only asked, and so loaded, if the gallery's own vectors cannot answer."""
        with self.record.reading():
            width = self.record.width
        try:
            if embedded.paths and embedded.embeddings.shape[1] != width:
                embedded.check(f"the embeddings of {embedded.paths[0]}", self.model.width)
        except DataError as error:
            self.options.fail(error)
            return False
        return True

    def _use_vectors(self, fingerprint: str) -> None:
        """Check that vectors of this kind may join the gallery's, and record their kind."""
        self.record.check_fingerprint(fingerprint)
        self.record.execute("UPDATE state SET fingerprint = ?1 WHERE fingerprint IS NOT ?1", [fingerprint])

    # A photo without a face is remembered by hashes alone: nothing could later be asked to remove its path.
    def _is_faceless(self, key: bytes) -> bool:
        return bool(self.record.value("SELECT 1 FROM faceless WHERE key = ?", self._salted(key)))

    def _mark_faceless(self, content: Content) -> None:
        self._changes += [Change(place, "no face", 0) for place in content.stamps]
        if content.digest and self.record.photo(content.digest):  # held as an aligned crop, or the reverse
            return
        keys = [content.digest, *(_stamp_key(place, stamp) for place, stamp in content.stamps.items() if stamp)]
        self.record.executemany("INSERT OR IGNORE INTO faceless VALUES (?)", [[self._salted(k)] for k in keys if k])
        self._store.vacate(content)

    def _salted(self, key: bytes) -> bytes:
        return key[:16] + bytes([self.options.aligned])


def _captions(labels: Sequence[Label], faces: Sequence[StoredFace], boxes: np.ndarray) -> dict[int, str]:
    """Return the first caption that is plainly meant for each face, by the face's index."""
    meant = ((face_meant(label, labels, faces, boxes), label.caption) for label in reversed(labels) if label.caption)
    return {row: caption for row, caption in meant if row is not None}


def _stamp_key(place: str, stamp: str) -> bytes:
    return hashlib.sha256(os.fsencode(f"{place}\0{stamp}")).digest()
