"""Put labels on the faces that they mean, without overriding anything that outranks them."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from captionface.errors import DataError
from captionface.faces.boxes import centres, overlaps, sides
from captionface.fusion.thresholds import LOOSEST_IN_GALLERY, Thresholds, kind_of_pair
from captionface.gallery.entries import captioned, likeness
from captionface.gallery.known import KnownPeople
from captionface.gallery.labels import Label
from captionface.gallery.names import name_key, rank
from captionface.gallery.people import release_others
from captionface.gallery.pools import OFFSET, VECTOR, rows_of
from captionface.gallery.record import Record, StoredFace

LEAST_OVERLAP = 0.2  # with a label's box, which other programs draw around the whole head
BACKGROUND = 3  # a face this many times smaller than the main one is not what a photo is of
PLAUSIBLE = 1e-2  # the false accept rate at which a face may be the person that a label says it is
FOLDER_SAMPLE = 200  # photos, by which a folder is judged to be one person's


def face_meant(label: Label, others: Sequence[Label], faces: Sequence[StoredFace], boxes: np.ndarray) -> int | None:
    """Return the index of the face that a label plainly means, or None if that takes more than the photo to tell.

    Args:
        label: One of a photo's labels.
        others: All of them.
        faces: The photo's stored faces, or none if they are not stored yet, when the main one is the first.
        boxes: The faces' boxes [faces, 4].
    """
    if label.box:
        box, middles = np.array(label.box), centres(boxes)
        fit = overlaps(box[None], boxes)[0] * ((middles > box[:2]) & (middles < box[2:])).all(axis=1)
        if label.time is not None and faces:
            fit *= [face.time is None or (face.since or 0) <= label.time <= (face.until or 0) for face in faces]
        return int(fit.argmax()) if fit.max() >= LEAST_OVERLAP else None
    if not label.person:
        return next((row for row, face in enumerate(faces) if face.main), None) if faces else 0
    return 0 if len(boxes) == 1 and _is_only_name(label, others) else None


def _is_only_name(label: Label, others: Sequence[Label]) -> bool:
    alike = (other for other in others if (other.place, other.source) == (label.place, label.source))
    return len({name_key(other.person) for other in alike if other.person}) == 1


class Labeller:
    """Labels the photos of one `add`. Its methods are called inside `editing`.

    A label that needs other photos, to know what its person looks like, waits for `finish`.

    Args:
        record: The gallery's.
        thresholds: The model's. Without any, no face of a group photo can be told to be a person's.
        loose: The places whose folder may be no person's.

    Attributes:
        errors: What was refused so far. The caller reports and clears them, after the transaction.
        notes: Likewise, what was done otherwise than the caller may expect.
        copies: The places that this run has found to be copies. The caller fills it.
    """

    def __init__(self, record: Record, thresholds: Thresholds | None, loose: Collection[str]) -> None:
        self._record, self._thresholds, self._loose = record, thresholds, loose
        self.errors: list[DataError] = []
        self.notes: list[str] = []
        self.copies: set[str] = set()
        self._waiting: dict[bytes, tuple[list[Label], Sequence[Label]]] = {}  # by digest: those that wait, and all
        self._first: dict[tuple[int, str], Label] = {}  # the label that gave each face its person, and its caption
        self._known: dict[int, KnownPeople] = {}
        self._outranked: list[str] = []
        self._faceless: list[str] = []

    def waits_for(self, digest: bytes) -> bool:
        """Return whether a label of this photo waits for `finish`."""
        return digest in self._waiting

    def apply(self, digest: bytes, faces: Sequence[StoredFace], labels: Sequence[Label]) -> set[str]:
        """Label a stored photo's faces, and return the places whose labels changed anything."""
        if withheld := labels and self._record.is_withheld(digest):  # a label without a box may mean who was removed
            labels = [label for label in labels if label.box]
        labels = sorted((label for label in labels if label.person or label.caption), key=lambda one: -rank(one.source))
        changed, waiting = set(), []
        for label in labels:
            row = face_meant(label, labels, faces, np.stack([face.box for face in faces]))
            if row is not None and not (label.source == "folder" and label.place in self._loose):
                changed |= {label.place} if self._put(faces[row].id, label) else set()
            elif label.person and not label.box:
                waiting.append(label)
            elif not withheld:
                self._faceless.append(f"{label.place} ({label.person or 'a caption'})")
        if waiting:
            self._waiting[digest] = waiting + self._waiting.get(digest, ([], []))[0], labels
        return changed

    def finish(self) -> set[str]:
        """Apply the labels that have waited, and return the places whose labels changed anything."""
        photos = ((self._record.photo(digest), *labels) for digest, labels in self._waiting.items())
        jobs = [(photo.id, label, others) for photo, waiting, others in photos if photo for label in waiting]
        refused, changed = self._mixed_folders(jobs), set()
        jobs = [job for job in jobs if job[1].source != "folder" or os.path.dirname(job[1].place) not in refused]  # noqa: PTH120
        counts = {photo: self._record.value("SELECT count(*) FROM faces WHERE photo = ?", photo) for photo, *_ in jobs}
        unclear = sorted(jobs, key=lambda job: counts[job[0]])  # portraits first, which show who is who
        for last in (False, True):
            jobs, unclear, self._known = unclear, [], {}
            for photo, label, others in jobs:
                faces = self._record.faces_of(photo)
                if chosen := self._chosen(label, others, faces):
                    changed |= {label.place for face in chosen if self._put(face.id, label)}
                elif not last:
                    unclear.append((photo, label, others))
                else:
                    self.notes.append(
                        f"{label.place}: it is unclear which face is {label.person}, so none got the name; "
                        "give a box in a labels file, or use captionface people name --face"
                    )
        for cases, words in (
            (self._outranked, "not used, since the face's name or group came from a surer source"),
            (self._faceless, "not used, since no face was found in that place"),
        ):
            more = f", and {len(cases) - 3:,} more" if len(cases) > 3 else ""
            self.notes += [f"labels {words}: {', '.join(cases[:3])}{more}"] if cases else []
        return changed

    def _mixed_folders(self, jobs: Sequence[tuple[int, Label, Sequence[Label]]]) -> set[str]:
        """Return the folders of loose photos in which no one face is like the main faces of most photos."""
        photos, mixed = defaultdict(list), set()
        for photo, label, _ in jobs:
            if label.source == "folder" and label.place in self._loose:
                photos[os.path.dirname(label.place)].append(photo)  # noqa: PTH120 (Path is slower)
        for folder, ids in photos.items():
            sample = ids[:: len(ids) // FOLDER_SAMPLE + 1]
            faces = [face for photo in sample for face in self._record.faces_of(photo) if face.main]
            if self._thresholds and len(faces) > 1:
                rows = rows_of(faces, self._thresholds, screen=False)
                scores = rows[:, VECTOR] @ rows[:, VECTOR].T - rows[:, OFFSET] - rows[:, OFFSET, None]
                alike = (scores > self._thresholds.at(PLAUSIBLE, kind_of_pair(0, 0, 0))) | np.eye(len(rows), dtype=bool)
                if alike.mean(axis=1).max() <= 0.5:
                    mixed.add(folder)
                    self.notes.append(
                        f"{folder}: its photos show different people, so they are not named after it; "
                        "if they are one person's, pass --person"
                    )
        return mixed

    def _chosen(self, label: Label, others: Sequence[Label], faces: Sequence[StoredFace]) -> list[StoredFace]:
        """Return the face of a photo, or the tracks of a video, that are the label's person. None if it is unclear."""
        person, only = self._person(label), _is_only_name(label, others)
        if len(faces) == 1 and only:
            return list(faces)
        if held := [face for face in faces if person and face.person == person and face.source != "inferred"]:
            return held
        main = next((face for face in faces if face.main), None)
        if person and self._thresholds:
            if person not in self._known:
                self._known[person] = KnownPeople(self._record.faces(self._record.members(person)), self._thresholds)
            found = zip(faces, self._known[person].candidates(faces), strict=True)
            margins = {face: candidates[0].margin for face, candidates in found if candidates}
            if matches := [face for face, margin in margins.items() if margin > 0]:
                return [] if _any_together(matches) else matches
            loose, strict = (self._thresholds.at(far, kind_of_pair(0, 0, 0)) for far in (PLAUSIBLE, LOOSEST_IN_GALLERY))
            if main in margins and margins[main] < loose - strict:  # it is plainly someone else, however large
                return []
        if not main or not only:
            return []
        rest = [face for face in faces if face is not main and BACKGROUND * sides(face.box) > sides(main.box)]
        if rest and (_any_together([main, *rest]) or not likeness([main], rest, self._thresholds).all()):
            return []
        return [main, *rest]

    def _person(self, label: Label) -> int | None:
        """Folders and XMP files keep a name that the user has since changed."""
        person = self._record.person_named(label.person or "")
        if not person and label.source in ("folder", "xmp"):
            return self._record.value("SELECT person FROM former_names WHERE key = ?", name_key(label.person or ""))
        return person

    def _put(self, face_id: int, label: Label) -> bool:
        (face,), changed = self._record.faces([face_id]), False
        if label.caption and self._is_first(face, label, "caption") and label.caption != face.caption:
            self._record.set_caption(captioned(face, label.caption))
            changed = True
        return (bool(label.person) and self._name(face, label)) or changed

    def _name(self, face: StoredFace, label: Label) -> bool:
        person = self._person(label)
        if person and person == face.person:
            self._first.setdefault((face.id, "person"), label)
            if rank(label.source) > rank(face.source):
                self._record.assign([face.id], person, label.source)
            return face.source == "inferred"
        if rank(face.source) > rank(label.source):
            self._outranked.append(f"{label.place} ({label.person})")
            return False
        if face.source == label.source:
            if copy := self._copy_with_the_name(face, label):
                self._first.setdefault((face.id, "person"), Label(copy, label.source, face.name))
            if not self._is_first(face, label, "person"):
                return False
        if face.name and face.source != "inferred":
            self.notes.append(f"{label.place}: the face that was {face.name} is now {label.person}")
        self._first[face.id, "person"] = label
        person = person or self._record.new_person(label.person)
        self._record.assign([face.id], person, label.source)
        release_others(self._record, face, person)
        return True

    def _copy_with_the_name(self, face: StoredFace, label: Label) -> str | None:
        """Return another place of the photo that still stands for its present name."""
        others = [place for place in self._record.places(face.photo) if place != label.place]
        if label.place not in self.copies:
            folder = label.source == "folder" and name_key(face.name or "")
            others = [place for place in others if name_key(Path(place).parent.name) == folder]
        return next(filter(os.path.exists, others), None)

    def _is_first(self, face: StoredFace, label: Label, field: str) -> bool:
        """Return whether no earlier label of this run says otherwise of the face. If one does, that is an error."""
        first = self._first.setdefault((face.id, field), label)
        if getattr(first, field) == getattr(label, field):
            return True
        other = f"the same photo as {first.place}, which has" if first.place != label.place else "already has"
        self.errors.append(DataError(f"{label.place}: {other} another {field} ({getattr(first, field)[:60]})"))
        return False


def _any_together(faces: Sequence[StoredFace]) -> bool:
    return any(a.appears_with(b) for a, b in combinations(faces, 2))
