"""Take back a change to a gallery. What it replaced is held in memory, and never in the gallery's files."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from captionface.errors import GalleryError
from captionface.gallery.record import Record

Row = tuple[object, ...]
Rows = dict[str, dict[object, Row | None]]  # by table and key; None where there is no such row

# Each comes after those that it refers to, and has its key in its first column.
TABLES = ("photos", "paths", "faces", "people", "members", "former_names", "withheld")
COMPARED = {"members": 3}  # leading columns; grouping may renumber a face's cluster without moving the face
FINGERPRINT = "SELECT fingerprint FROM state"


@dataclass
class Edit:
    """What the block of `Gallery.undoable` changed.

    Attributes:
        before: The rows that it touched, as they were.
        after: The same rows, as it left them.
        fingerprint: That of the gallery's vectors then.
    """

    before: Rows = field(default_factory=lambda: defaultdict(dict), repr=False)
    after: Rows = field(default_factory=lambda: defaultdict(dict), repr=False)
    fingerprint: str | None = None

    @property
    def removed_faces(self) -> set[object]:
        """The ids of the faces that it removed."""
        return {face for face, row in self.after["faces"].items() if row is None}


@contextmanager
def recording(record: Record) -> Iterator[Edit]:
    """Do `Gallery.undoable`. The triggers are temporary, so they see only this connection's changes."""
    edit, triggers = Edit(), {}

    def was(table: str, *row: object) -> None:
        edit.before[table].setdefault(row[0], row)

    def became(table: str, key: object, *row: object) -> None:
        edit.before[table].setdefault(key, None)
        edit.after[table][key] = row or None

    with record.editing():
        edit.fingerprint = record.value(FINGERPRINT)
        for function in (was, became):
            record.create_function(function.__name__, -1, function)
        for table in TABLES:
            key, *_ = columns = _columns(record, table)
            old, new, own = (", ".join(f"{row}.{column}" for column in columns) for row in ("old", "new", table))
            calls = {
                "BEFORE INSERT": f"was('{table}', {own}) FROM {table} WHERE {key} = new.{key}",  # for a REPLACE
                "BEFORE UPDATE": f"was('{table}', {old})",
                "BEFORE DELETE": f"was('{table}', {old})",
                "AFTER INSERT": f"became('{table}', new.{key}, {new})",
                "AFTER UPDATE": f"became('{table}', new.{key}, {new})",
                "AFTER DELETE": f"became('{table}', old.{key})",
            }
            for event, call in calls.items():
                triggers[f'temp."{event} {table}"'] = f"{event} ON main.{table} BEGIN SELECT {call}; END"
        for name, trigger in triggers.items():
            record.execute(f"CREATE TRIGGER {name} {trigger}")
    try:
        yield edit
    finally:
        for name in triggers:
            record.execute(f"DROP TRIGGER {name}")
        for function in (was, became):
            record.create_function(function.__name__, -1, lambda *_: None)  # or the connection would keep the edit


def undo(record: Record, edit: Edit) -> None:
    """Do `Gallery.undo`. Call this inside `editing`."""
    refusal = GalleryError(f"{record.folder}: those faces or people have changed since, so this cannot be undone")
    if edit.after["faces"] and record.value(FINGERPRINT) != edit.fingerprint:
        raise refusal
    columns = {table: _columns(record, table) for table in TABLES}
    for table in TABLES:
        for key, row in edit.after[table].items():
            now = record.execute(f"SELECT * FROM {table} WHERE {columns[table][0]} = ?", [key]).fetchone()
            if (now and now[: COMPARED.get(table)]) != (row and row[: COMPARED.get(table)]):
                raise refusal
    try:
        for table in TABLES:
            key, names = columns[table][0], ", ".join(columns[table])
            values = ", ".join(f"?{number}" for number in range(1, len(columns[table]) + 1))
            query = f"INSERT INTO {table} VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET ({names}) = ({values})"
            record.executemany(query, [row for key in edit.after[table] if (row := edit.before[table][key])])
        for table in reversed(TABLES):
            new = [[key] for key in edit.after[table] if edit.before[table][key] is None]
            record.executemany(f"DELETE FROM {table} WHERE {columns[table][0]} = ?", new)
    except sqlite3.IntegrityError as error:  # a name or a photo is there anew, or a new person has gained faces
        raise refusal from error
    if edit.removed_faces:  # which the index file has passed over
        record.execute("UPDATE state SET index_file = NULL")
        record.execute("DELETE FROM retired")


def _columns(record: Record, table: str) -> list[str]:
    return record.column("SELECT name FROM pragma_table_info(?)", table)
