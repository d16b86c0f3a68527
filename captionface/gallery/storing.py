"""Put a content at its places, and hand the names of whatever was there before to the faces that are still the same."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from captionface.fusion.thresholds import Thresholds
from captionface.gallery.entries import at_same_places, inherit, same_faces
from captionface.gallery.labels import Label, OnNote
from captionface.gallery.record import FORGOTTEN, Record, StoredFace

Status = Literal["added", "changed", "moved", "copy", "labelled", "unchanged", "no face", "withheld"]


@dataclass
class Content:
    """A photo or a video that is being added, with all its copies.

    Attributes:
        digest: Its SHA-256. None if its file cannot be read, which embedding will then report.
        stamps: Its places, each with the stamp of the file there. None if the file was not looked at.
        labels: Those of all its places.
        xmp_read: The places whose XMP regions are among the labels.
    """

    digest: bytes | None
    stamps: dict[str, str | None]
    labels: list[Label]
    xmp_read: set[str] = field(default_factory=set)

    @property
    def place(self) -> str:
        """The first of its places."""
        return next(iter(self.stamps))


def aside(place: str, digest: bytes) -> str:
    """Return the place of a photo whose path another one has."""
    return f"{place} <{digest[:6].hex()}>"


class Store:
    """Moves photos and places. Its methods are called inside `editing`, which ends with `drop_pathless`."""

    def __init__(self, record: Record, thresholds: Thresholds | None, on_note: OnNote) -> None:
        self._record, self._thresholds, self._on_note = record, thresholds, on_note
        self._displaced: dict[int, tuple[str, list[int]]] = {}  # for each photo, a place that it lost, and to whom

    def is_withheld(self, content: Content) -> bool:
        """Return whether a face was removed from this content, or from the file that it is an edit of."""
        is_new = not self._record.photo(content.digest or b"")
        return any(map(self._record.is_withheld, [content.digest or b"", *(content.stamps if is_new else ())]))

    def earlier_faces(self, content: Content) -> list[list[StoredFace]]:
        """Return the faces of each photo that the gallery has at one of the content's places."""
        photos = (self._record.photo_at(place)[0] for place in content.stamps)
        return [self._record.faces_of(photo) for photo in dict.fromkeys(photo.id for photo in photos if photo)]

    def link(self, content: Content, photo: int) -> dict[str, Status]:
        """Give a stored photo the content's places, and return what that meant for each."""
        record, statuses = self._record, dict[str, Status]()
        for place, stamp in content.stamps.items():
            before, then = record.photo_at(place)
            if before and before.id == photo:
                statuses[place] = "unchanged"
                if stamp and stamp != then:
                    record.link(place, photo, stamp)
                continue
            others = record.places(photo)
            if any(other.startswith(FORGOTTEN) for other in others) and record.is_withheld(content.digest or b""):
                statuses[place] = "withheld"  # any path may hold the name for which one was forgotten
                continue
            gone = [other for other in others if not os.path.exists(other)] if stamp else []  # noqa: PTH110
            for other in gone:
                record.unlink(other)
            self._take(place, stamp, photo)
            statuses[place] = "copy" if others and not gone and not before else "moved"
        return statuses

    def put(
        self, content: Content, faces: Sequence[StoredFace], aligned: bool, complete: bool
    ) -> tuple[list[StoredFace], dict[str, Status]]:
        """Store a content's newly embedded faces, and return them with the status of each place."""
        record, digest, faces = self._record, content.digest or b"", list(faces)
        same, withheld, followed = record.photo(digest), self.is_withheld(content), set()
        earlier = [record.faces_of(same.id)] if same else self.earlier_faces(content)
        same_pixels = bool(same and same.aligned == aligned)
        for old in earlier:
            if same_pixels and old[0].time is None:
                pairs = at_same_places(*(np.stack([face.box for face in side]) for side in (faces, old)))
            else:
                pairs = same_faces(faces, old, self._thresholds)
            for i, j in pairs:
                faces[i] = inherit(faces[i], old[j])
                followed.add(i)
            left = [face for j, face in enumerate(old) if j not in dict(pairs).values()]
            if same_pixels:  # a face that was not taken this time is still there
                followed.update(range(len(faces), len(faces) + len(left)))
                faces += [face._replace(main=False) for face in left]
        if withheld:
            faces = [faces[i] for i in sorted(followed)]
            record.withhold([digest, *content.stamps])
        if not faces:
            self.vacate(content)
            return [], dict.fromkeys(content.stamps, "withheld")
        complete = not withheld and (complete or bool(same_pixels and same and same.complete))
        photo, statuses = record.put(digest, aligned, complete, faces), dict[str, Status]()
        for place, stamp in content.stamps.items():
            before, then = record.photo_at(place)
            statuses[place] = "changed" if same or before else "copy" if "added" in statuses.values() else "added"
            self._take(place, stamp, photo)
            if before and not same and not then and not followed:  # it came from an .npz, perhaps of another computer
                record.link(aside(place, before.digest), before.id, None)
                self._on_note(f"{place}: another photo had this path, so both are kept")
        return record.faces_of(photo), statuses

    def vacate(self, content: Content) -> None:
        """Take the content's places from whatever the gallery has there."""
        for place in content.stamps:
            self._take(place, None, None)

    def drop_pathless(self) -> None:
        """Drop the photos that have lost their last place. Their names go to what took it, or are said to be lost."""
        record, displaced, self._displaced = self._record, self._displaced, {}
        for photo, (place, heirs) in displaced.items():
            if record.places(photo):
                continue
            old, followed = record.faces_of(photo), set()
            for faces in map(record.faces_of, heirs):
                for i, j in same_faces(faces, old, self._thresholds):
                    face = inherit(faces[i], old[j])
                    record.set_caption(face)
                    if face.person and face.source:
                        record.assign([face.id], face.person, face.source)
                    followed.add(j)
            if lost := [f.name for j, f in enumerate(old) if j not in followed and f.name and f.source != "inferred"]:
                self._on_note(f"{place}: has changed, and no longer shows {', '.join(lost)}")
            record.drop_if_pathless([photo])

    def _take(self, place: str, stamp: str | None, photo: int | None) -> None:
        if (before := self._record.photo_at(place)[0]) and before.id != photo:
            self._displaced.setdefault(before.id, (place, []))[1].extend([photo] if photo else [])
        if photo:
            self._record.link(place, photo, stamp)
        else:
            self._record.unlink(place)
