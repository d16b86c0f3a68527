"""A labels file: a table that gives photos a person's name, a caption, or both."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from captionface.data.tables import read_table
from captionface.errors import DataError, OnError, raise_it
from captionface.runtime.files import place_of

COLUMNS = {
    "image": ("image", "imagepath", "path", "filepath", "file", "filename", "imagename", "photo"),
    "person": ("person", "personname", "fullname", "name", "identity"),
    "caption": ("caption", "description", "text"),
}


class Label(NamedTuple):
    person: str | None = None
    caption: str | None = None


def tidy(text: str | None) -> str | None:
    """One spelling for what looks the same: composed accents and single spaces. None for blank text."""
    plain = (text or "").encode(errors="replace").decode().replace("\0", " ")
    return " ".join(unicodedata.normalize("NFC", plain).split()) or None


def read_labels(
    file: Path,
    places: Collection[str] = (),
    folders: Iterable[Path] = (),
    on_error: OnError = raise_it,
    columns: Iterable[str] = tuple(COLUMNS),
) -> dict[str, Label]:
    """Labels by `place_of` their photo. A row whose photo is nowhere goes to `on_error`; any other fault is raised.

    `places` are the photos at hand, which need not be on disk, and `folders` those that they were sought in.
    """
    finder = PhotoFinder(places, [Path(), file.parent, *folders])
    labels: dict[str, Label] = {}
    rows = 0
    for number, cells in read_table(file, {column: COLUMNS[column] for column in columns}):
        rows += 1
        where, image = f"{file}, line {number}", cells.get("image")
        if image is None:
            on_error(DataError(f"{where}: names no image"))
        elif not (found := finder.find(image)):
            on_error(DataError(f"{where}: found no photo {image}"))
        elif len(found) > 1:
            raise DataError(f"{where}: {image} could be {' or '.join(sorted(found)[:2])}")
        else:
            new = Label(tidy(cells.get("person")), tidy(cells.get("caption")))
            old = labels.get(place := found.pop(), Label())
            if clash := [field for field, a, b in zip(Label._fields, old, new, strict=True) if a and b and a != b]:
                raise DataError(f"{where}: a second, different {clash[0]} for {image}")
            labels[place] = Label(old.person or new.person, old.caption or new.caption)
    if not rows:
        raise DataError(f"{file}: has no rows")
    return labels


class PhotoFinder:
    """Finds the photos that a path in a table could mean."""

    def __init__(self, places: Collection[str], starts: Iterable[Path]) -> None:
        self._places, self._starts = set(places), {start.resolve() for start in starts}

    def find(self, image: str) -> set[str]:
        """Those that it leads to from a starting folder; or else those at hand whose path ends so, in any case."""
        if "\0" in image:
            return set()
        spellings = {place_of(start / path) for start in self._starts for path in {image, image.replace("\\", "/")}}
        if exact := {place for place in spellings if place in self._places or os.path.isfile(place)}:  # noqa: PTH113
            return exact
        ending = "/" + _folded(image).removeprefix("./").lstrip("/")
        return {place for place in self._by_name[ending.rpartition("/")[2]] if _folded(place).endswith(ending)}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for place in self._places:
            found[_folded(place).rpartition("/")[2]].append(place)
        return found


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()
