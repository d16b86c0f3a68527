"""Text files, line by line, with errors that name the file and the line."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from xml.etree import ElementTree

from captionface.console import messages, printable
from captionface.errors import DataError

MAX_BYTES = 500_000_000
SEPARATORS = str.maketrans(',;|"', "    ")


@contextmanager
def open_text(path: Path, limit: int = MAX_BYTES) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > limit:
            raise DataError(f"{path}: larger than {limit // 10**6} MB")
        if not (path.is_file() or path.is_dir()):  # it has no size, and could not be read a second time
            raise DataError(f"{path}: a pipe or a device; save its content to a file first")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 file that are not blank, stripped, with their numbers."""
    with open_text(path) as file:
        yield from ((number, line.strip()) for number, line in enumerate(file, 1) if not line.isspace())


def read_words(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that has some, whichever separator and quotes it was saved with."""
    for number, line in read_lines(path):
        if words := line.translate(SEPARATORS).split():
            yield number, words


def read_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects of a JSON Lines file, with their keys in lower case."""
    for number, line in read_lines(path):
        try:
            yield number, {key.strip().lower(): value for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError) as error:
            raise DataError(f"{path}, line {number}: not JSON Lines; expected one object a line") from error


def read_json(path: Path) -> Any:
    with open_text(path) as file:
        text = file.read()
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: not JSON ({error})") from error


def read_xml(path: Path) -> ElementTree.Element:
    with open_text(path) as file:
        try:
            return ElementTree.fromstring(file.read())
        except ElementTree.ParseError as error:
            raise DataError(f"{path}: not XML ({error})") from error


def read_records(path: Path, fields: dict[str, type]) -> Iterator[tuple[int, list[Any]]]:
    """The named fields of each object in a JSON Lines file."""
    for number, record in read_objects(path):
        for name, kind in fields.items():
            if not isinstance(record.get(name), kind):
                raise DataError(f'{path}, line {number}: needs "{name}" as {"text" if kind is str else "a list"}')
        yield number, [record[name] for name in fields]


def report_missing(source: Path, missing: Sequence[object], present: int, folder: Path) -> None:
    """Say that a list names photos that are not on disk. With none left, that is an error."""
    names = ", ".join(map(str, missing[:3])) + (", ..." if len(missing) > 3 else "")
    if not present:
        raise DataError(f"{source}: none of its photos is in {folder}" + (f" ({names})" if missing else ""))
    if missing:
        note = f"{source}: {len(missing)} of {len(missing) + present} photos are missing and left out ({names})"
        messages.print(f"note: {printable(note)}")
