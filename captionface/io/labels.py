"""A labels file: a table that gives photos a person's name, a caption, or both."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from captionface.errors import DataError, OnError, raise_it
from captionface.io.files import canonical_path
from captionface.io.tables import Columns, read_table

COLUMNS = {
    "image": ("image", "imagepath", "path", "filepath", "file", "filename", "imagename", "photo"),
    "person": ("person", "personname", "fullname", "name", "identity"),
    "caption": ("caption", "description", "text"),
}


class Label(NamedTuple):
    """What a labels file says of one photo."""

    person: str | None = None
    caption: str | None = None


def tidy(text: str | None) -> str | None:
    """Normalise text to composed accents and single spaces. Blank text becomes None."""
    plain = (text or "").encode(errors="replace").decode().replace("\0", " ")
    return " ".join(unicodedata.normalize("NFC", plain).split()) or None


def read_labels(
    file: Path,
    places: Collection[str] = (),
    folders: Iterable[Path] = (),
    on_error: OnError = raise_it,
    columns: Iterable[str] = tuple(COLUMNS),
) -> dict[str, Label]:
    """Read a labels file.

    Args:
        file: The table.
        places, folders, on_error: See `label_rows`.
        columns: Those of `COLUMNS` to read.

    Returns:
        The labels, by their photo's `canonical_path`.

    Raises:
        DataError: As `label_rows`, or if a photo has two different names or captions.
    """
    labels: dict[str, Label] = {}
    for where, place, cells in label_rows(file, {name: COLUMNS[name] for name in columns}, places, folders, on_error):
        old, new = labels.get(place, Label()), Label(tidy(cells.get("person")), tidy(cells.get("caption")))
        if clash := [field for field, a, b in zip(Label._fields, old, new, strict=True) if a and b and a != b]:
            raise DataError(f"{where}: a second, different {clash[0]} for {cells['image']}")
        labels[place] = Label(old.person or new.person, old.caption or new.caption)
    return labels


def label_rows(
    file: Path,
    columns: Columns,
    places: Collection[str] = (),
    folders: Iterable[Path] = (),
    on_error: OnError = raise_it,
) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Read a table whose rows each name a photo.

    Args:
        file: The table.
        columns: As `read_table` takes them, with "image" first.
        places: The canonical paths of the photos at hand, which need not be on disk.
        folders: Those that the photos were sought in.
        on_error: Gets each row that names no photo that can be found.

    Yields:
        Each row's file and line for errors, its photo's `canonical_path`, and its cells.

    Raises:
        DataError: The table is malformed or empty, or a path could mean two photos.
    """
    finder = PhotoFinder(places, [Path(), file.parent], folders)
    number = None
    for number, cells in read_table(file, columns):
        where, image = f"{file}, line {number}", cells.get("image")
        if image is None:
            on_error(DataError(f"{where}: names no image"))
        elif not (found := finder.find(image)):
            on_error(DataError(f"{where}: found no photo {image}"))
        elif len(found) > 1:
            raise DataError(f"{where}: {image} could be {' or '.join(sorted(found)[:2])}")
        else:
            yield where, found.pop(), cells
    if number is None:
        raise DataError(f"{file}: has no rows")


class PhotoFinder:
    """Finds the photos that a path in a table could mean.

    Args:
        places: The canonical paths of the photos at hand.
        starts: Folders that a relative path may start from, to any file on disk.
        folders: Folders that it may start from, to a photo at hand.
    """

    def __init__(self, places: Collection[str], starts: Iterable[Path], folders: Iterable[Path]) -> None:
        self._places, self._starts = set(places), {Path(os.path.realpath(start)) for start in starts}
        # There may be a folder for each of thousands of people, so they are looked up and not tried in turn.
        added = {os.path.realpath(folder) for folder in folders}
        self._below: dict[str, set[str]] = defaultdict(set)
        for place in self._places if added else ():
            for folder, rest in _splits(place, os.sep):
                if folder in added:
                    self._below[rest].add(place)

    def find(self, image: str) -> set[str]:
        """Return the photos that the path leads to, or else those at hand whose path ends with it in any case."""
        if "\0" in image:
            return set()
        paths = {image, image.replace("\\", "/")}
        spellings = {canonical_path(start / path) for start in self._starts for path in paths}
        exact = {place for place in spellings if place in self._places or os.path.isfile(place)}  # noqa: PTH113
        exact.update(*(self._below.get(os.path.normpath(path), ()) for path in paths))
        return exact or set(self._by_ending.get(_folded(image).removeprefix("./").lstrip("/"), ()))

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for place in self._places:
            for _, ending in _splits(_folded(place), "/"):
                found[ending].append(place)
        return found


def _splits(path: str, separator: str) -> Iterator[tuple[str, str]]:
    """Each way to cut a path into a folder and the rest."""
    parts = path.split(separator)
    return ((separator.join(parts[:cut]), separator.join(parts[cut:])) for cut in range(1, len(parts)))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()
