"""The Python API of a gallery."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from captionface.errors import OnError, UsageError, raise_it
from captionface.faces.finder import Choice, InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.gallery import browsing, migrating, rebuilding, removing
from captionface.gallery.adding import Adder, Change
from captionface.gallery.index import Index
from captionface.gallery.inputs import Additions, Source, Sources
from captionface.gallery.record import Record
from captionface.gallery.searching import Query, Result, Searcher
from captionface.io.labels import tidy
from captionface.pipeline import CaptionFace

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Info:
    """What a gallery holds."""

    photos: int
    faces: int
    people: dict[str, int]  # faces by name
    search: str  # "exact" or "approximate"
    format: int
    fingerprint: str | None
    needs_rebuild: bool  # whether it was made with weights whose vectors this model can neither use nor migrate
    bytes: int
    migrated: int  # faces whose vectors are mapped from an earlier release's, until a rebuild finds their photos


class Gallery:
    """The faces of a collection of photos, kept in a folder that the first `add` makes.

    Any number of processes may read and write a gallery at once. Use one object for each thread. A gallery of
    release 0.1.0 is migrated when its vectors are first needed.
    """

    def __init__(self, folder: PathLike, model: CaptionFace | None = None) -> None:
        self.folder, self.model = Path(folder).absolute(), model or CaptionFace()
        self._opened: tuple[Record, Index] | None = None

    def add(
        self,
        images: Sources,
        *,
        labels: PathLike | None = None,
        person: str | None = None,
        folder_names: bool = False,
        face: Choice = "all",
        aligned: bool = False,
        on_error: OnError | None = None,
        on_change: Callable[[Change], object] | None = None,
    ) -> Counter[str]:
        """Add photos, folders, .npz files or `Embeddings`. Returns how many photos had each status.

        A photo's main face gets its name from the `labels` file, or else from `person` or from its folder's name.
        """
        options = InputOptions(face, aligned, on_error)
        if person is not None and (folder_names or not tidy(person)):
            raise UsageError(
                "give a person's name or take the folders' names, not both" if folder_names else "the name is blank"
            )
        inputs = Additions.gather(images, self.model, options)
        found = inputs.labels(None if labels is None else Path(labels), person, folder_names, options.fail)
        with self._changing(create=True) as record:
            migrating.migrate(record, self.model)
            return Adder(record, self.model, inputs, found, options, on_change or id).run()

    def remove(
        self,
        images: PathLike | Iterable[PathLike] = (),
        *,
        people: str | Iterable[str] = (),
        faces: Iterable[int] = (),
        on_error: OnError | None = None,
    ) -> removing.Removed:
        """Remove photos, folders of them, named people, and faces by their ids. No photo's own file is touched."""
        images = [images] if isinstance(images, str | os.PathLike) else images
        with self._changing() as record:
            return removing.remove(
                record, images, [people] if isinstance(people, str) else people, list(faces), on_error or raise_it
            )

    def rebuild(self, *, drop_missing: bool = False) -> rebuilding.Rebuilt:
        """Find and embed every face again with this model, from its photo. Ids, names and captions stay.

        Args:
            drop_missing: Whether to remove the photos that are gone or changed. Otherwise their faces stay.

        Returns:
            How many faces were embedded, and which photos were kept as they were or dropped.

        Raises:
            GalleryError: Photos are missing, and their vectors can be neither used nor migrated.
        """
        with self._changing() as record:
            migrating.migrate(record, self.model)
            return rebuilding.rebuild(record, self.model, drop_missing)

    def search(
        self,
        image: Source | None = None,
        text: str | None = None,
        *,
        k: int = 10,
        fpir: float = 0.01,
        aligned: bool = False,
    ) -> Result:
        """The `k` best faces for a photo's main face, a description, or both.

        A stranger has a hit marked as a match in about the share `fpir` of searches, or fewer. A face that cannot
        support a verdict, such as an infant's, matches nobody, and the result's `reason` says why.
        """
        results = self.search_many([Query(image, text)], k=k, fpir=fpir, aligned=aligned)
        if (first := next(results, None)) is None or next(results, None):
            raise UsageError("search takes one photo or one embedded face; for several, use search_many")
        return first

    def search_many(
        self,
        queries: Iterable[Query],
        *,
        k: int = 10,
        fpir: float = 0.01,
        face: Choice = "main",
        aligned: bool = False,
        on_error: OnError | None = None,
    ) -> Iterator[Result]:
        """As `search`, with a result for each chosen face of each query, in their order."""
        return Searcher(*self._open(), self.model, k, fpir).run(queries, InputOptions(face, aligned, on_error))

    def faces(self, person: str | None = None, *, limit: int = 100) -> list[browsing.Entry]:
        """The faces that were added last, of everyone or of one person."""
        with (record := self._open()[0]).reading():
            return browsing.latest(record, person, limit)

    def face(self, face: int) -> browsing.Entry:
        with (record := self._open()[0]).reading():
            return browsing.entry(record, *browsing.stored(record, [face]))

    def embedded(self, face: int) -> Embeddings:
        """The face with this id, to `search` for more of that person. Its photo is not needed."""
        migrating.migrate(record := self._open()[0], self.model)
        with record.reading():
            record.check_fingerprint(self.model.fingerprint)
            return browsing.embedded(record, face)

    def name(self, faces: Iterable[int], person: str | None) -> None:
        """Give the faces with these ids a name, or take theirs away."""
        with (record := self._open()[0]).writing():
            browsing.name(record, list(faces), person)

    def info(self) -> Info:
        """What the gallery holds. This changes nothing, and works whatever weights made it."""
        record = self._open()[0]
        with record.reading():
            people = record.execute("SELECT person, count(*) FROM faces WHERE person NOTNULL GROUP BY person")
            return Info(
                photos=record.count_photos(),
                faces=record.count(),
                people=dict(people),
                search="approximate" if record.index_file else "exact",
                format=record.format,
                fingerprint=record.fingerprint,
                needs_rebuild=not migrating.is_usable(record, self.model),
                bytes=record.bytes_on_disk(),
                migrated=migrating.count_mapped(record, self.model),
            )

    def close(self) -> None:
        if self._opened:
            self._opened[0].close()
            self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, create: bool = False) -> tuple[Record, Index]:
        if not self._opened:
            record = Record(self.folder, create)
            self._opened = record, Index(record)
        return self._opened

    @contextlib.contextmanager
    def _changing(self, create: bool = False) -> Iterator[Record]:
        record, index = self._open(create)
        record.scrub()  # after a removal that was cut short
        yield record
        record.scrub()
        index.maintain()
