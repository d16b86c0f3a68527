"""A gallery's SQLite file: its schema, and its transactions.

The rollback journal is used and not a write-ahead log, which would keep removed faces for as long as a reader stayed.
SQLite's lock is the gallery's only one, and a process that is killed lets go of it.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

from captionface.errors import GalleryError

T = TypeVar("T")

FORMAT = 2
FILE = "record.sqlite"
APPLICATION = int.from_bytes(b"CFac")
PATIENCE = 600  # seconds to wait for another process

# Format 1. A new gallery is made by it and then by every upgrade, as an old one is.
SCHEMA = """
CREATE TABLE state (
    fingerprint TEXT,                       -- of the model that made every vector in `faces`
    index_file TEXT,                        -- holds the faces up to some id, less those in `retired`
    scrubbed INTEGER NOT NULL DEFAULT 1     -- 0 between a removal and the VACUUM that ends it
);
INSERT INTO state DEFAULT VALUES;
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,            -- SHA-256 of the file
    aligned INTEGER NOT NULL,
    complete INTEGER NOT NULL               -- whether all its faces were taken, and not only the main one
);
CREATE TABLE paths (
    path BLOB PRIMARY KEY,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    stamp TEXT                              -- size and times of the file when it was last read
) WITHOUT ROWID;
CREATE INDEX paths_by_photo ON paths (photo);
CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- never used again, so an index cannot mistake one face for another
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    main INTEGER NOT NULL,
    person TEXT,
    caption TEXT,
    points BLOB NOT NULL,                   -- float32: the box, then five landmarks
    damage REAL NOT NULL,
    attributes BLOB NOT NULL,               -- float16
    vector BLOB NOT NULL                    -- float16
);
CREATE INDEX faces_by_photo ON faces (photo);
CREATE INDEX faces_by_person ON faces (person) WHERE person IS NOT NULL;
CREATE TABLE retired (id INTEGER PRIMARY KEY);
CREATE TRIGGER retire AFTER DELETE ON faces BEGIN INSERT INTO retired VALUES (old.id); END;
CREATE TABLE renewed (                      -- what a rebuild has made so far
    id INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    damage REAL NOT NULL,
    attributes BLOB NOT NULL,
    vector BLOB NOT NULL
);
CREATE TABLE faceless (key BLOB PRIMARY KEY) WITHOUT ROWID;
"""
UPGRADES = {  # to each format, from the one before it
    2: (
        "ALTER TABLE faces ADD COLUMN origin TEXT",  # of a migrated face: the fingerprint of the model that embedded it
        "ALTER TABLE faces ADD COLUMN original BLOB",  # and that model's vector, float16
        "CREATE INDEX faces_by_origin ON faces (origin) WHERE origin IS NOT NULL",
    ),
}


class Database:
    """A connection to a gallery's file.

    An older format is read as it is, and upgraded only when vectors are written. So a gallery that this release cannot
    search still opens in the one that made it.

    Args:
        folder: The gallery's folder.
        create: Whether to make the gallery if there is none.

    Raises:
        GalleryError: There is no gallery, it is damaged, or its format is newer than FORMAT.
    """

    def __init__(self, folder: Path, create: bool) -> None:
        self.folder, file = folder, folder / FILE
        self._detached = False
        with self.explaining():
            # The folder is listed first, so that a gallery that another process is making is not taken for a stranger.
            occupied = folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir())
            if not file.is_file():
                if occupied or folder.is_file():
                    raise GalleryError(f"{folder}: not a gallery; a new one needs a new or empty folder")
                if not create:
                    raise GalleryError(f"{folder}: no gallery there; make one with captionface index add")
                folder.mkdir(0o700, parents=True, exist_ok=True)
                folder.chmod(0o700)
                file.touch(0o600)
            # Waits are short and repeated, so that Ctrl-C is heard.
            self._use(sqlite3.connect(file, timeout=0.2, isolation_level=None, check_same_thread=False))
            for setting in ("foreign_keys=1", "secure_delete=1", "synchronous=EXTRA", "cache_size=-65536"):
                self._patiently(f"PRAGMA {setting}")
        with self.reading():
            ready = self._is_ready()
        if not ready:
            with self.writing():
                if not self._is_ready():
                    self._make_tables()

    def close(self) -> None:
        self._connection.close()

    def reading(self) -> AbstractContextManager[None]:
        """A block that sees one state throughout. It waits only while another process commits."""
        return self._transaction("BEGIN", "PRAGMA schema_version")

    def writing(self, patience: float = PATIENCE) -> AbstractContextManager[None]:
        """A block that is the only writer, and whose changes are all on the disk when it ends, or none."""
        if self._detached:
            raise GalleryError(f"{self.folder}: is read-only")
        return self._transaction("BEGIN IMMEDIATE", patience=patience)

    def write_or_detach(self, change: Callable[[], T]) -> T:
        """Make a change inside `writing`. If the file is read-only, make it in a copy in memory, and read that."""
        try:
            with self.writing():
                return change()
        except GalleryError as error:
            code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
            if code not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):  # the second is for its journal
                raise
        with self.explaining():
            self._connection.backup(copy := sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False))
        self.close()
        self._use(copy)
        self._detached = True
        with self._transaction("BEGIN"):
            return change()

    @property
    def format(self) -> int:
        """The file's own, which may be older than FORMAT."""
        return int(self.execute("PRAGMA user_version").fetchone()[0])

    def upgrade(self) -> None:
        """Bring the tables up to FORMAT. Call this inside `writing`, before vectors are written."""
        for number in range(self.format + 1, FORMAT + 1):
            for statement in (*UPGRADES[number], f"PRAGMA user_version={number}"):
                self.execute(statement)

    @property
    def version(self) -> tuple[int, int]:
        """Differs after any change, by this process or another."""
        return self.execute("PRAGMA data_version").fetchone()[0], self._connection.total_changes

    @property
    def index_file(self) -> str | None:
        return self.execute("SELECT index_file FROM state").fetchone()[0]

    def bytes_on_disk(self) -> int:
        files = (self.folder / file for file in (FILE, self.index_file) if file)
        return sum(file.stat().st_size for file in files if file.exists())

    def scrub(self) -> None:
        """Finish a removal. Deleting zeroes a row, but not the stale copies that moving it between pages left."""
        with self.reading():
            (scrubbed,), version = self.execute("SELECT scrubbed FROM state").fetchone(), self.version
        if not scrubbed:
            with self.explaining():
                self._patiently("VACUUM")
            with self.writing():
                if self.version[0] == version[0]:  # or else another removal may have come in between
                    self.execute("UPDATE state SET scrubbed = 1")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error).replace("I/O error", "I/O error; is the disk full?")
            raise GalleryError(f"{self.folder}: {cause}") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its kinds are faults of ours
                raise
            raise GalleryError(f"{self.folder / FILE}: damaged ({error})") from error

    @contextmanager
    def _transaction(self, *opening: str, patience: float = PATIENCE) -> Iterator[None]:
        with self.explaining():
            try:
                for statement in opening:
                    self._patiently(statement, patience)
                yield
                self._patiently("COMMIT")
            finally:
                self._connection.rollback()

    def _use(self, connection: sqlite3.Connection) -> None:
        self._connection, self.execute, self.executemany = connection, connection.execute, connection.executemany

    def _patiently(self, statement: str, patience: float = PATIENCE) -> None:
        deadline = time.monotonic() + patience
        while True:
            try:
                self.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.002)

    def _is_ready(self) -> bool:
        """False for a file that is still empty."""
        application, version, changes = (
            self.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        if changes and (application != APPLICATION or version < 1):
            raise GalleryError(f"{self.folder / FILE}: another program's database")
        if version > FORMAT:
            raise GalleryError(f"{self.folder}: has format {version}; upgrade captionface to open it")
        return bool(changes)

    def _make_tables(self) -> None:
        # One by one, since `executescript` would end the transaction.
        for statement in (*SCHEMA.split(";\n"), f"PRAGMA application_id={APPLICATION}", "PRAGMA user_version=1"):
            self.execute(statement)
        self.upgrade()
