"""Remove photos and people from a gallery, so that its files keep nothing of them."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captionface.errors import DataError, OnError
from captionface.fusion.thresholds import Thresholds, kind_of_pair
from captionface.gallery.browsing import Entry, entries
from captionface.gallery.index import delete_files
from captionface.gallery.known import KnownPeople
from captionface.gallery.labels import OnNote
from captionface.gallery.names import reveals
from captionface.gallery.record import AMONG, FORGOTTEN, Record, StoredFace, listed, stacked, vectors_of
from captionface.gallery.thumbnail_files import delete_stale
from captionface.io.files import canonical_path
from captionface.io.folders import VIDEO_SUFFIXES
from captionface.io.images import expand, file_digest


@dataclass(frozen=True)
class Removed:
    """What a removal took.

    Attributes:
        photos: How many photos and videos left the gallery.
        faces: How many faces.
        copies: Other paths of the same photos, which were not asked for and still hold their faces.
        forgotten: Paths that held a removed person's name, of photos that stay for other people's faces.
    """

    photos: int
    faces: int
    copies: list[str]
    forgotten: list[str]


@dataclass(frozen=True)
class RemovalPlan:
    """What a removal would take. `Gallery.carry_out` does it.

    Attributes:
        faces: Every face that goes.
        outcome: What the removal will report, unless the gallery changes first.
        places: The paths that were asked for.
        chosen: The ids of the faces that were asked for, themselves or as a person's.
        names: The people's present and former names.
    """

    faces: list[Entry]
    outcome: Removed
    places: frozenset[str]
    chosen: frozenset[int]
    names: frozenset[str]


class _Effects:
    """What follows from removing some places and faces of the gallery as it is now."""

    def __init__(
        self, record: Record, places: Collection[str], chosen: Collection[int], names: Collection[str]
    ) -> None:
        self.places = {place: held.id for place in places if (held := record.photo_at(place)[0])}
        taken = defaultdict(set)
        for face, photo in record.execute(f"SELECT id, photo FROM faces WHERE id IN {AMONG}", [listed(chosen)]):
            taken[photo].add(face)
        self.withheld = {photo: record.places(photo) for photo in taken}
        self.faces, self.photos, self.forgotten, copies = list[int](), list[int](), dict[str, int](), []
        asked_for = set(self.places.values())
        for photo in sorted({*asked_for, *taken}):
            faces = set(record.column("SELECT id FROM faces WHERE photo = ?", photo))
            left = [place for place in record.places(photo) if place not in self.places]
            if photo in asked_for:  # with its last real path, a photo loses the mark of a forgotten one
                left = [place for place in left if not place.startswith(FORGOTTEN)]
            if not left or faces == taken.get(photo):
                self.photos.append(photo)
                self.faces += faces
            elif photo in taken:
                self.faces += taken[photo]
                telling = (p for p in left if not p.startswith(FORGOTTEN) and any(reveals(p, name) for name in names))
                self.forgotten |= dict.fromkeys(telling, photo)
            else:
                copies += left
        self.outcome = Removed(len(self.photos), len(self.faces), sorted(copies), sorted(self.forgotten))


def plan(record: Record, places: Iterable[str], chosen: Iterable[int], people: Iterable[int]) -> RemovalPlan:
    """Plan the removal of places and of faces, which may be those of these people. Call this inside `reading`."""
    query = f"SELECT name FROM people WHERE id IN {AMONG} UNION SELECT key FROM former_names WHERE person IN {AMONG}"
    names = filter(None, record.column(query, *[listed(people)] * 2))
    asked = frozenset(places), frozenset(chosen), frozenset(names)
    effects = _Effects(record, *asked)
    return RemovalPlan(list(entries(record, sorted(effects.faces))), effects.outcome, *asked)


def note_mentions(record: Record, planned: RemovalPlan, on_note: OnNote) -> None:
    """Say where the people's names will remain: in the paths of photos without them, and in other faces' captions."""
    if not planned.names:
        return
    going = listed(face.id for face in planned.faces)
    paths = record.column(
        f"SELECT path FROM paths WHERE photo NOT IN (SELECT photo FROM faces WHERE id IN {AMONG})", going
    )
    captions = record.execute(f"SELECT id, caption FROM faces WHERE caption NOTNULL AND id NOT IN {AMONG}", [going])
    texts = {place: place for place in map(os.fsdecode, paths) if not place.startswith("<")}
    texts |= {f"the caption of face {face}": caption for face, caption in captions}
    if left := [where for where, text in texts.items() if any(reveals(text, name) for name in planned.names)]:
        more = f", and {len(left) - 3:,} more" if len(left) > 3 else ""
        on_note(f"the name stays in other people's paths or captions: {', '.join(left[:3])}{more}")


def carry_out(record: Record, planned: RemovalPlan) -> Removed:
    """Remove what a plan names, as far as it is still there. Call this inside `editing`, and scrub afterwards."""
    effects = _Effects(record, planned.places, planned.chosen, planned.names)
    for photo, places in effects.withheld.items():
        record.withhold([record.value("SELECT digest FROM photos WHERE id = ?", photo), *places])
        record.execute("UPDATE photos SET complete = 0 WHERE id = ?", [photo])
    for place in (*effects.places, *effects.forgotten):
        record.unlink(place)
    for photo in effects.forgotten.values():
        record.link(f"{FORGOTTEN}{photo}>", photo, None)  # which also marks it as a photo that takes no new path
    record.execute(f"DELETE FROM faces WHERE id IN {AMONG}", [listed(effects.faces)])
    record.execute(f"DELETE FROM photos WHERE id IN {AMONG}", [listed(effects.photos)])
    if effects.places or effects.faces:
        record.execute("UPDATE state SET index_file = NULL, scrubbed = 0")
        delete_files(record.folder)  # before the commit: a missing index is made again, but a stale one would tell
        delete_stale(record)
    return effects.outcome


def places_of(record: Record, image: str, on_error: OnError) -> list[str]:
    """Return the gallery's places for a photo or a folder. It need not be on the disk, or be where it was."""
    if record.photo_at(image)[0]:  # as a hit names it, which for a picture from memory is no path
        return [image]
    if record.photo_at(place := canonical_path(image))[0]:
        return [place]
    if image and (under := record.paths_under(os.path.realpath(image))):  # "" is not the current folder
        return under
    photos = (record.photo(digest) for path in expand(image, VIDEO_SUFFIXES) if (digest := file_digest(path)))
    if not (places := [place for photo in photos if photo for place in record.places(photo.id)]):
        on_error(DataError(f"{image}: not in {record.folder}"))
    return places


def unnamed_faces_of(record: Record, people: Sequence[int], thresholds: Thresholds) -> list[int]:
    """Return the faces that `identify` would give to these people, of those that nobody has named or corrected.

    A group goes whole if most of its faces do.
    """
    own = record.faces_where(f"members.person IN {AMONG}", listed(people))
    settled = record.column("SELECT face FROM members JOIN people ON people.id = person WHERE settled")
    own_ids, lowest = [face.id for face in own], thresholds.at(1e-2, kind_of_pair(0, 0, 0))
    unsettled = np.setdiff1d(record.column("SELECT id FROM faces"), settled + own_ids)
    if not (free := _near(record, own, lowest, unsettled)):
        return []
    rivals = {face.person or 0 for face in _near(record, free, lowest, np.setdiff1d(settled, own_ids))}
    others = record.faces_where(f"members.person IN {AMONG}", listed(rivals))
    known, found = KnownPeople(own + others, thresholds), []
    candidates = dict(zip((face.id for face in free), known.candidates(free), strict=True))
    for photo in {face.photo for face in free if any(one.margin > 0 for one in candidates[face.id])}:
        faces = record.faces_of(photo)
        theirs = [face for face in faces if face.person in people]
        near = [face for face in faces if face.id in candidates]
        for face, (best, match) in zip(near, known.assign(near, [candidates[f.id] for f in near]), strict=True):
            if best and match and best.person in people:
                found += [] if any(f.person == best.person and f.appears_with(face) for f in theirs) else [face]
    groups = [(record.members(group), count) for group, count in Counter(f.person for f in found).items() if group]
    return [face.id for face in found] + [face for ids, count in groups if 2 * count > len(ids) for face in ids]


def _near(record: Record, faces: Sequence[StoredFace], lowest: float, among: np.ndarray) -> list[StoredFace]:
    """Return those of the faces with the ascending ids `among` that score above `lowest` with any of `faces`."""
    vectors, near = vectors_of(faces), []
    for first in range(0, len(among), 2000):
        ids = among[first : first + 2000].astype(int)
        part = stacked(record.column(f"SELECT vector FROM faces WHERE id IN {AMONG} ORDER BY id", listed(ids)))
        near += ids[(part.astype(np.float32) @ vectors.T).max(axis=1) > lowest].tolist()
    return record.faces(near)


def deleted_places(record: Record, on_note: OnNote) -> list[str]:
    """Return the places whose files were deleted. Those that may only be on a drive that is away are noted instead."""
    present, missing = [], defaultdict(list)
    for path, stamp in record.execute("SELECT path, stamp FROM paths"):
        if (place := os.fsdecode(path)).endswith(">"):
            continue
        try:
            present.append((place, Path(place).stat().st_dev))
        except FileNotFoundError, NotADirectoryError:
            missing[Path(place).parent].append((place, stamp))
        except OSError as error:
            on_note(f"{place}: cannot be reached ({error.strerror}), and stays")
    deleted, away = [], Counter[Path]()
    for folder, files in missing.items():
        top = next((path for path in (folder, *folder.parents) if path.is_dir()), None)
        # A folder that has gone was deleted if the gallery has other photos on the drive that it was in.
        inside, device = os.fspath(top or "").rstrip(os.sep) + os.sep, top and top.stat().st_dev
        mounted = top == folder or any(own == device and place.startswith(inside) for place, own in present)
        for place, stamp in files:
            if mounted and (stamp or top == folder):
                deleted.append(place)
            else:
                away[top / folder.relative_to(top).parts[0] if top else folder] += 1
    for folder, count in away.items():
        on_note(f"{folder}: may be on a drive that is away, so its photos ({count:,}) stay; index remove takes them")
    return deleted
