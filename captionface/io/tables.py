"""Tables of text, from CSV as spreadsheets and people save it, or from JSON Lines."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from captionface.errors import DataError
from captionface.io.text_files import open_text, read_lines, read_objects

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines, so that a title and notes may stand above it

Columns = Mapping[str, Sequence[str]]  # each column's possible headings, the preferred first


def read_table(path: Path, columns: Columns) -> Iterator[tuple[int, dict[str, str]]]:
    """Read a table from CSV, JSON Lines or a JSON array.

    Args:
        path: The file. A title and notes may stand above the header.
        columns: Each column's possible headings, in lower case and without punctuation. The first column and one of
            the others must be there.

    Yields:
        Each row's line number, and its cells that are not empty by column. Empty rows are skipped.

    Raises:
        DataError: There is no such header, a heading is there twice, or a row is malformed.
    """
    first = next(read_lines(path), (0, "{"))[1]
    is_json = first.startswith(("{", "[{")) or first == "[" or path.suffix.lower() in (".json", ".jsonl")
    for number, cells in (_json_rows if is_json else _csv_rows)(path, columns):
        if filled := {column: text.strip() for column, text in cells.items() if text.strip()}:
            yield number, filled


def _json_rows(path: Path, columns: Columns) -> Iterator[tuple[int, dict[str, str]]]:
    for number, record in read_objects(path):
        if not (places := _places(list(record), columns, f"{path}, line {number}")):
            raise DataError(f"{path}, line {number}: needs {_needed(columns)}")
        values = list(record.values())
        cells = {column: "" if values[place] is None else values[place] for column, place in places.items()}
        if odd := [column for column, value in cells.items() if type(value) not in (str, int, bool)]:
            raise DataError(f'{path}, line {number}: needs "{odd[0]}" as text')
        yield number, {column: str(value) for column, value in cells.items()}


def _csv_rows(path: Path, columns: Columns) -> Iterator[tuple[int, dict[str, str]]]:
    with open_text(path) as file:
        above = 0
        try:
            for above, line in enumerate(islice(file, HEADER_WITHIN), 1):
                readings = {
                    mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in SEPARATORS
                }
                found = {mark: _places(cells, columns, f"{path}, line {above}") for mark, cells in readings.items()}
                if separator := next((mark for mark in SEPARATORS if found[mark]), None):
                    break
            else:
                raise DataError(f"{path}: no header row with {_needed(columns)}")
            header, places = readings[separator], found[separator]
            width = max(place for place, heading in enumerate(header, 1) if heading.strip())
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
            for cells in reader:
                number = above + reader.line_num
                if any(cell.strip() for cell in cells[width:]):
                    raise DataError(f'{path}, line {number}: too many cells; put text with "{separator}" in quotes')
                if cells != header:
                    yield number, {column: cells[place] for column, place in places.items() if place < len(cells)}
        except csv.Error as error:
            raise DataError(f"{path}: not a table that can be read ({error}); check its quotes") from error


def _places(headings: Sequence[str], columns: Columns, where: str) -> dict[str, int]:
    """Where each column is among the headings; nothing, unless those that are needed are there."""
    plain = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
    chosen = {column: next((name for name in names if name in plain), "") for column, names in columns.items()}
    key, *others = chosen.values()
    if not key or not any(others):
        return {}
    if twice := [name for name in chosen.values() if name and plain.count(name) > 1]:
        raise DataError(f'{where}: has "{twice[0]}" twice')
    return {column: plain.index(name) for column, name in chosen.items() if name}


def _needed(columns: Columns) -> str:
    key, *others = (f'"{column}"' for column in columns)
    return f"{key} and {' or '.join(others[:2])}"
