"""Text files, line by line, with errors that name the file and the line."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from xml.etree import ElementTree

from captionface.console import messages, printable
from captionface.errors import DataError

MAX_BYTES = 500_000_000
NEXT_VALUE = re.compile(r"[^\s,\[\]]")
SEPARATORS = str.maketrans(',;|"', "    ")


@contextmanager
def open_text(path: Path, limit: int = MAX_BYTES) -> Iterator[TextIO]:
    """Open a text file in UTF-8, UTF-16 or UTF-32.

    Args:
        path: A regular file.
        limit: Its largest size in bytes.

    Yields:
        The file, without its byte order mark and with any line ending read as a newline.

    Raises:
        DataError: It is missing, too large, a pipe, or in another encoding. The other readers here raise the same.
    """
    try:
        if path.stat().st_size > limit:
            raise DataError(f"{path}: larger than {limit // 10**6} MB")
        if not (path.is_file() or path.is_dir()):  # it has no size, and could not be read a second time
            raise DataError(f"{path}: a pipe or a device; save its content to a file first")
        with path.open("rb") as raw, io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4))) as file:
            yield file
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise DataError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8 (Excel's CSV UTF-8)") from error


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and the stripped text of each line that is not blank."""
    with open_text(path) as file:
        yield from ((number, line.strip()) for number, line in enumerate(file, 1) if not line.isspace())


def read_words(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and words, whichever separator and quotes it was saved with. Empty rows are skipped."""
    for number, line in read_lines(path):
        if words := line.translate(SEPARATORS).split():
            yield number, words


def read_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object of a JSON Lines file or a JSON array, with its first line's number and keys in lower case."""
    with open_text(path) as file:
        text = file.read()
    decoder, number, start, end = json.JSONDecoder(), 1, 0, 0
    while found := NEXT_VALUE.search(text, end):
        number, start = number + text.count("\n", start, found.start()), found.start()
        try:
            record, end = decoder.raw_decode(text, start)
            yield number, {key.strip().lower(): value for key, value in record.items()}
        except (ValueError, AttributeError, RecursionError) as error:
            raise DataError(f"{path}, line {number}: not JSON Lines; expected one object a line") from error


def read_json(path: Path) -> Any:
    """Parse a JSON file, or raise DataError."""
    with open_text(path) as file:
        text = file.read()
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: not JSON ({error})") from error


def read_xml(path: Path) -> ElementTree.Element:
    """Return the root of an XML file, or raise DataError."""
    with open_text(path) as file:
        try:
            return ElementTree.fromstring(file.read())
        except ElementTree.ParseError as error:
            raise DataError(f"{path}: not XML ({error})") from error


def read_records(path: Path, fields: dict[str, type]) -> Iterator[tuple[int, list[Any]]]:
    """Read some fields of each object in a JSON Lines file.

    Args:
        path: The file.
        fields: Each field's type, `str` or `list`, by name.

    Yields:
        Each line's number and its values, in the order of `fields`.

    Raises:
        DataError: A field is missing or of another type.
    """
    for number, record in read_objects(path):
        for name, kind in fields.items():
            if not isinstance(record.get(name), kind):
                raise DataError(f'{path}, line {number}: needs "{name}" as {"text" if kind is str else "a list"}')
        yield number, [record[name] for name in fields]


def report_missing(source: Path, missing: Sequence[object], present: int, folder: Path) -> None:
    """Print a note if a list names photos that are not on disk.

    Args:
        source: The list.
        missing: The names of those photos.
        present: How many others were found.
        folder: Where they were sought.

    Raises:
        DataError: None was found.
    """
    names = ", ".join(map(str, missing[:3])) + (", ..." if len(missing) > 3 else "")
    if not present:
        raise DataError(f"{source}: none of its photos is in {folder}" + (f" ({names})" if missing else ""))
    if missing:
        note = f"{source}: {len(missing)} of {len(missing) + present} photos are missing and left out ({names})"
        messages.print(f"note: {printable(note)}")
