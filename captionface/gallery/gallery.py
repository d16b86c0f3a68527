"""The Python API of a gallery."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from captionface.console import note, waiting
from captionface.errors import DataError, OnError, UsageError, raise_it
from captionface.faces.finder import Choice, InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.thresholds import check_fpir
from captionface.gallery import browsing, exporting, grouping, identifying, migrating, rebuilding, removing
from captionface.gallery import people as persons
from captionface.gallery.adding import Adder, Change
from captionface.gallery.browsing import Entry, Page
from captionface.gallery.entries import thresholds_if_any
from captionface.gallery.index import Index
from captionface.gallery.inputs import Additions, Source, Sources
from captionface.gallery.known import KnownPeople
from captionface.gallery.labels import OnNote, given_labels
from captionface.gallery.names import checked_name
from captionface.gallery.paging import Found, PagedSearcher
from captionface.gallery.people import Person, Who
from captionface.gallery.record import Record
from captionface.gallery.removing import RemovalPlan, Removed
from captionface.gallery.searching import Query, Result, Searcher
from captionface.gallery.thumbnail_files import delete_stale
from captionface.gallery.undoing import Edit, recording, undo
from captionface.io.images import Images
from captionface.pipeline import CaptionFace

PathLike = str | os.PathLike[str]

NAMES = "SELECT name, count(*) FROM people JOIN members ON person = people.id WHERE name NOTNULL GROUP BY name"


@dataclass(frozen=True)
class Info:
    """What a gallery holds.

    Attributes:
        photos: How many photos and videos. Copies count once.
        faces: How many faces.
        people: How many faces have each name, inferred ones included.
        search: "exact" or "approximate".
        format: The version of its files.
        fingerprint: That of the weights which made its vectors.
        needs_rebuild: Whether this model can neither use nor migrate those vectors.
        bytes: Its size on the disk.
        migrated: How many faces have vectors that are mapped from an earlier release's, until a rebuild.
        unnamed_groups: How many people have no name yet.
        ungrouped: How many faces belong to nobody.
    """

    photos: int
    faces: int
    people: dict[str, int]
    search: str
    format: int
    fingerprint: str | None
    needs_rebuild: bool
    bytes: int
    migrated: int
    unnamed_groups: int
    ungrouped: int


class Gallery:
    """The faces of a collection of photos, kept in a folder that the first `add` makes.

    Any number of processes may read and write a gallery at once. Use one object for each thread. A gallery of
    release 0.1.0 is migrated when its vectors are first needed. Every method raises GalleryError if the gallery is
    missing, damaged or cannot be written, and one that compares faces also if other weights made it. A person is given
    by their name, in any letter case, or by their id.

    Args:
        folder: The gallery's folder.
        model: One with another device or other weights than the default.
        on_note: Is told, in a sentence each, what was done otherwise than may be expected. By default it is printed.
    """

    def __init__(self, folder: PathLike, model: CaptionFace | None = None, *, on_note: OnNote = note) -> None:
        self.folder, self.model, self._on_note = Path(folder).absolute(), model or CaptionFace(), on_note
        self._opened: tuple[Record, Index] | None = None
        self._known: tuple[object, KnownPeople] | None = None

    def add(
        self,
        images: Sources,
        *,
        labels: PathLike | None = None,
        person: str | None = None,
        folder_names: bool = False,
        face: Choice = "all",
        aligned: bool = False,
        videos: bool = True,
        restore: bool = False,
        on_error: OnError | None = None,
        on_change: Callable[[Change], object] | None = None,
    ) -> Counter[str]:
        """Add faces, with the names in their photos' XMP regions. Once `group` has run, they also join its people.

        Args:
            images: Photos, videos, folders, .npz files or `Embeddings`.
            labels: A table of names and captions, with or without boxes.
            person: A name for the photos that the table gives none.
            folder_names: Whether to take that name from each photo's folder instead.
            face: "all", or "main" for one face of each photo.
            aligned: Whether the photos are aligned 112×112 crops.
            videos: Whether to take the videos in folders.
            restore: Whether faces that were removed may come back.
            on_error: Is given each bad input, which is then skipped. By default the error is raised.
            on_change: Is told what became of each photo.

        Returns:
            How many photos had each status.

        Raises:
            UsageError: The name is blank or too long, or is given together with `folder_names`.
            DataError: The table cannot be read, or names none of the photos.
        """
        options = InputOptions(face, aligned, on_error)
        if person is not None and folder_names:
            raise UsageError("give a person's name or take the folders' names, not both")
        name, table = None if person is None else checked_name(person), None if labels is None else Path(labels)
        inputs = Additions.gather(images, self.model, options, videos)
        given = given_labels(inputs, table, name, folder_names, options.fail, self._on_note)
        with self._changing(create=True) as record:
            migrating.migrate(record, self.model)
            counts = Adder(record, self.model, inputs, given, options, restore, on_change or id, self._on_note).run()
            with record.reading():
                due = grouping.was_grouped(record) and self._can_compare(record)
            if due:
                self.group()
        return counts

    def group(self) -> grouping.Grouped:
        """Sort the faces that are new since the last time into people. No face is taken from its person.

        Returns:
            How many faces found a person, and how many people there now are.
        """
        record = self._comparable()
        with waiting("Grouping"), record.editing():
            record.check_fingerprint(self.model.fingerprint)
            return grouping.group(record, self.model.thresholds)

    def people(
        self, *, named: bool | None = None, containing: str = "", limit: int | None = None, offset: int = 0
    ) -> Page[Person]:
        """List people, those with the most faces first.

        Args:
            named: True for only those with a name, and False for only those without.
            containing: Text that their names must hold, in any letter case.
            limit: The most that are wanted.
            offset: How many to pass over.

        Returns:
            A list, whose `total` is how many there are in all.
        """
        with self._reading() as record:
            return persons.largest_first(record, named, containing, limit, offset)

    def person(self, person: Who) -> Person:
        """Return the `person` with this name or id. Raises DataError if there is none."""
        with self._reading() as record:
            return persons.summary(record, persons.find(record, person))

    def name_person(self, person: Who, name: str) -> Person:
        """Name or rename a person. If someone already has the name, the two are merged.

        Args:
            person: Their name or id.
            name: The new name.

        Returns:
            The person afterwards.

        Raises:
            DataError: There is no such person.
            UsageError: The name is blank or too long.
        """
        with self._editing() as record:
            return persons.summary(record, persons.rename(record, persons.find(record, person), name))

    def merge(self, people: Iterable[Who]) -> Person:
        """Make several people one, even if they appear in one photo.

        Args:
            people: Their names or ids. The first who has a name remains, or else the first.

        Returns:
            The person who remains.

        Raises:
            DataError: There is no such person.
            UsageError: There are fewer than two.
        """
        with self._editing() as record:
            return persons.summary(record, persons.merge(record, [persons.find(record, who) for who in people]))

    def split(self, faces: Iterable[int]) -> Person:
        """Take faces from their people, and make them one new person without a name. Grouping never puts them back.

        Args:
            faces: Their ids.

        Returns:
            The new person.

        Raises:
            DataError: A face is not in the gallery.
            UsageError: No face is given.
        """
        with self._editing() as record:
            if not (person := persons.move(record, list(faces), None)):
                raise UsageError("a split needs at least one face")
            return persons.summary(record, person)

    def name(self, faces: Iterable[int], person: str | None) -> None:
        """Name some faces. The other faces of the people that they had stay where they are.

        Args:
            faces: Their ids.
            person: The name. None takes their names away, as a `split` from each of their people.

        Raises:
            DataError: A face is not in the gallery.
            UsageError: The name is blank or too long.
        """
        with self._editing() as record:
            parts = defaultdict(list)
            for face in browsing.stored(record, list(faces)):
                if person is not None or face.name:
                    parts[person is None and face.person].append(face.id)
            for ids in parts.values():
                persons.move(record, ids, person)

    def identify(
        self,
        images: Images,
        *,
        fpir: float = 0.01,
        face: Choice = "all",
        aligned: bool = False,
        on_error: OnError | None = None,
    ) -> Iterator[identifying.Identification]:
        """Give each face of some photos or videos a name, or none. Nothing is added to the gallery.

        Args:
            images: Photos, videos or folders.
            fpir: The share of strangers' faces that may get a name.
            face: "all", or "main" for one face of each photo.
            aligned: Whether the photos are aligned 112×112 crops.
            on_error: Is given each bad input, which is then skipped. By default the error is raised.

        Returns:
            A result for each face of a photo and each track of a video, in the order of the inputs.

        Raises:
            UsageError: `fpir` is not between 0.0001 and 0.1.
        """
        check_fpir(fpir)
        if not any(self._known_people(fpir).names.values()):
            self._on_note(f"{self.folder}: nobody has a name yet; see captionface people --help")
        options = InputOptions(face, aligned, on_error)
        return identifying.identify(self.model, lambda: self._known_people(fpir), images, options)

    def search(
        self,
        image: Source | None = None,
        text: str | None = None,
        *,
        person: Who | None = None,
        k: int | None = None,
        fpir: float = 0.01,
        aligned: bool = False,
    ) -> Result:
        """Find the best faces for a photo's main face, a description, a person, or several of these.

        Args:
            image: A photo, or one embedded face.
            text: A description.
            person: The one among whose faces to search.
            k: The most hits that are wanted. By default 10, or all for a person alone.
            fpir: The share of searches in which a stranger may have a hit that is marked as a match.
            aligned: Whether the photo is an aligned 112×112 crop.

        Returns:
            The hits. A face that cannot support a verdict, such as an infant's, matches nobody, and `reason` says why.

        Raises:
            UsageError: There is nothing to search for, more than one face, or a number is out of range.
        """
        results = self.search_many([Query(image, text, person)], k=k, fpir=fpir, aligned=aligned)
        if (first := next(results, None)) is None or next(results, None):
            raise UsageError("search takes one photo or one embedded face; for several, use search_many")
        return first

    def search_many(
        self,
        queries: Iterable[Query],
        *,
        k: int | None = None,
        fpir: float = 0.01,
        face: Choice = "main",
        aligned: bool = False,
        on_error: OnError | None = None,
    ) -> Iterator[Result]:
        """Do `search` for several queries.

        Args:
            queries: What to search for.
            k, fpir, aligned: As `search` takes them.
            face: "main", or "all" for a search by every face of a photo.
            on_error: Is given each bad query, which is then skipped. By default the error is raised.

        Returns:
            A result for each chosen face of each query, in their order.
        """
        return Searcher(*self._open(), self.model, k, fpir).run(queries, InputOptions(face, aligned, on_error))

    def search_all(self, query: Query, *, fpir: float = 0.01, limit: int | None = None, offset: int = 0) -> Found:
        """Find every face that matches a query, or without a photo every one that fits, however many there are.

        Args:
            query: With one face at most.
            fpir: As `search` takes it.
            limit: The most hits that are wanted.
            offset: How many to pass over.

        Returns:
            That page of the hits, and the ids of all.

        Raises:
            UsageError: There is nothing to search for, more than one face, or a number is out of range.
        """
        return PagedSearcher(*self._open(), self.model, fpir, browsing.window(limit, offset)).find(query)

    def faces(
        self,
        person: Who | None = None,
        *,
        image: PathLike | None = None,
        ungrouped: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> Page[Entry]:
        """List faces, those that were added last first.

        Args:
            person: Only this person's. There are none for a name that nobody has.
            image: Only those of this photo, or of the photos in this folder.
            ungrouped: Whether to list only those that belong to nobody.
            limit: The most that are wanted.
            offset: How many to pass over.

        Returns:
            A list, whose `total` is how many there are in all.
        """
        with self._reading() as record:
            ids = []
            with contextlib.suppress(DataError):
                places = None if image is None else removing.places_of(record, os.fspath(image), raise_it)
                owner = None if person is None else persons.find(record, person)
                ids = browsing.latest(record, owner, places, ungrouped)
            return Page(browsing.entries(record, ids[browsing.window(limit, offset)]), len(ids))

    def face(self, face: int) -> Entry:
        """Return the `face` with this id. Raises DataError if there is none."""
        with self._reading() as record:
            return next(browsing.entries(record, [face]))

    def embedded(self, face: int) -> Embeddings:
        """Return the `face` with this id as a query for `search`. Its photo is not needed."""
        with (record := self._comparable()).reading():
            record.check_fingerprint(self.model.fingerprint)
            return browsing.embedded(record, face)

    def export(self, table: PathLike) -> int:
        """Write every face to the CSV file `table`, and return how many there are.

        Raises:
            UsageError: The file exists, and is someone else's or was edited.
        """
        exporting.write_table(Path(table), reversed(faces := self.faces()))
        return len(faces)

    def export_xmp(
        self, folder: PathLike | None = None, *, inferred: bool = False, on_error: OnError | None = None
    ) -> exporting.Exported:
        """Write each photo's names as XMP face regions. No photo changes, nor any file of another program.

        Args:
            folder: Where to write the files, in the same subfolders as the photos. By default they go beside those.
            inferred: Whether to write inferred names too.
            on_error: Is given the error for each photo that gets no file. By default it is raised.

        Returns:
            The files, and how many names they hold.
        """
        target = None if folder is None else Path(folder)
        return exporting.write_sidecars(self._open()[0], target, inferred, on_error or raise_it, self._on_note)

    def plan_removal(
        self,
        images: PathLike | Iterable[PathLike] = (),
        *,
        people: Who | Iterable[Who] = (),
        faces: Iterable[int] = (),
        deleted: bool = False,
        on_error: OnError | None = None,
    ) -> RemovalPlan:
        """Work out what a removal would take, and take nothing.

        Args:
            images: Photos, or folders of them. They need not be on the disk.
            people: People, each with the faces that match them and that nobody has named or corrected.
            faces: The ids of single faces.
            deleted: Whether to take the photos whose files were deleted from the disk.
            on_error: Is given each photo or person that is not in the gallery. By default the error is raised.

        Returns:
            The plan, for `carry_out`.

        Raises:
            DataError: A face is not in the gallery.
        """
        images, fail = [images] if isinstance(images, str | os.PathLike) else images, on_error or raise_it
        people = [people] if isinstance(people, str | int) else list(people)
        with (record := self._comparable() if people else self._open()[0]).reading():
            places = [place for image in images for place in removing.places_of(record, os.fspath(image), fail)]
            places += removing.deleted_places(record, self._on_note) if deleted else []
            chosen, ids = [face.id for face in browsing.stored(record, list(faces))], []
            for who in people:
                try:
                    ids.append(persons.find(record, who))
                except DataError as error:
                    fail(error)
            chosen += [face for person in ids for face in record.members(person)]
            if ids and self._can_compare(record):
                chosen += removing.unnamed_faces_of(record, ids, self.model.thresholds)
            elif ids:
                self._on_note(f"{self.folder}: these weights cannot search it, so no unnamed face is looked for")
            removing.note_mentions(record, plan := removing.plan(record, places, chosen, ids), self._on_note)
            return plan

    def carry_out(self, plan: RemovalPlan) -> Removed:
        """Remove what a `plan` holds, and return what went. No photo's own file is touched."""
        with self._changing() as record:
            if not plan.places and not plan.chosen:  # which is no reason to raise the format
                return plan.outcome
            with record.editing():
                return removing.carry_out(record, plan)

    def remove(
        self,
        images: PathLike | Iterable[PathLike] = (),
        *,
        people: Who | Iterable[Who] = (),
        faces: Iterable[int] = (),
        deleted: bool = False,
        on_error: OnError | None = None,
    ) -> Removed:
        """Plan a removal and carry it out. People and single faces do not come back with `add`, unless it restores.

        Args:
            images, people, faces, deleted, on_error: As `plan_removal` takes them.

        Returns:
            What went.
        """
        return self.carry_out(self.plan_removal(images, people=people, faces=faces, deleted=deleted, on_error=on_error))

    def undoable(self) -> contextlib.AbstractContextManager[Edit]:
        """Return a context whose `Edit` records what this object names, merges, splits and removes, for `undo`."""
        return recording(self._open()[0])

    def undo(self, edit: Edit) -> None:
        """Take back an `edit`. Raises GalleryError, and changes nothing, if what it touched has changed since."""
        with self._changing() if edit.removed_faces else contextlib.nullcontext(), self._editing() as record:
            undo(record, edit)

    def rebuild(self, *, drop_missing: bool = False) -> rebuilding.Rebuilt:
        """Find and embed every face again with this model, from its photo. Ids, people and captions stay.

        Args:
            drop_missing: Whether to remove the photos that are gone or changed. Otherwise their faces stay.

        Returns:
            How many faces were embedded, and which photos were kept as they were or dropped.

        Raises:
            GalleryError: Photos are missing, and their vectors can be neither used nor migrated.
        """
        with self._changing() as record:
            migrating.migrate(record, self.model)
            return rebuilding.rebuild(record, self.model, drop_missing, self._on_note)

    def info(self) -> Info:
        """Return what the gallery holds. This changes nothing, and works whatever weights made it."""
        with self._reading() as record:
            return Info(
                photos=record.value("SELECT count(*) FROM photos"),
                faces=record.count(),
                people=dict(record.execute(NAMES)),
                search="approximate" if record.index_file else "exact",
                format=record.format,
                fingerprint=record.fingerprint,
                needs_rebuild=not migrating.is_usable(record, self.model),
                bytes=record.bytes_on_disk(),
                migrated=migrating.count_mapped(record, self.model),
                unnamed_groups=record.value("SELECT count(*) FROM people WHERE name IS NULL"),
                ungrouped=grouping.count_ungrouped(record),
            )

    def close(self) -> None:
        """Let go of the gallery's files. The next call opens them again."""
        if self._opened:
            self._opened[0].close()
            self._opened = self._known = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, create: bool = False) -> tuple[Record, Index]:
        if not self._opened:
            record = Record(self.folder, create)
            self._opened = record, Index(record)
        return self._opened

    def _comparable(self) -> Record:
        migrating.migrate(record := self._open()[0], self.model)
        return record

    def _can_compare(self, record: Record) -> bool:
        return record.fingerprint == self.model.fingerprint and thresholds_if_any(self.model) is not None

    def _known_people(self, fpir: float) -> KnownPeople:
        """A person who was split from a named one counts too, so that their new photos do not get that name."""
        with (record := self._comparable()).reading():
            if not self._known or self._known[0] != (record.version, fpir):
                record.check_fingerprint(self.model.fingerprint)
                self._known = (
                    (record.version, fpir),
                    KnownPeople(record.faces_where("settled"), self.model.thresholds, fpir),
                )
            return self._known[1]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[Record]:
        with (record := self._open()[0]).reading():
            yield record

    @contextlib.contextmanager
    def _editing(self) -> Iterator[Record]:
        with (record := self._open()[0]).editing():
            yield record

    @contextlib.contextmanager
    def _changing(self, create: bool = False) -> Iterator[Record]:
        record, index = self._open(create)
        record.scrub()  # after a removal that was cut short
        yield record
        with record.reading():
            delete_stale(record)
        record.scrub()
        index.maintain()
