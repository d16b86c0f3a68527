"""A gallery's SQLite file: its connection and its transactions.

The rollback journal is used and not a write-ahead log, which would keep removed faces for as long as a reader stayed.
SQLite's lock is the gallery's only one, and a process that is killed lets go of it.
"""

import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from captionface.console import note
from captionface.errors import GalleryError
from captionface.gallery.names import name_key
from captionface.gallery.schema import FORMAT, READING_1, SCHEMA, UPGRADES

FILE = "record.sqlite"
APPLICATION = int.from_bytes(b"CFac")
PATIENCE = 600  # seconds to wait for another process
# Without temp_store, VACUUM, sorts and statement journals would write faces to the system's temporary folder.
SETTINGS = ("foreign_keys=1", "secure_delete=1", "synchronous=EXTRA", "cache_size=-65536", "temp_store=MEMORY")


class Database:
    """A connection to a gallery's file.

    An older format is read as it is, and upgraded only when its faces or names change. So a gallery that this release
    cannot search still opens in the one that made it.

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
                _make_private_folder(folder)
                file.touch(0o600)
            # Waits are short and repeated, so that Ctrl-C is heard.
            self._use(sqlite3.connect(file, timeout=0.2, isolation_level=None, check_same_thread=False))
        with self._transaction("BEGIN", "PRAGMA schema_version"):
            ready = self._is_ready()
        if not ready:
            with self.writing():
                if not self._is_ready():
                    self._make_tables()

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A block that sees one state throughout, in the newest format. It waits only while another process commits."""
        with self._transaction("BEGIN", "PRAGMA schema_version", commit=False):
            for statement in READING_1 if self.format == 1 else ():
                self.execute(statement)
            yield

    @contextmanager
    def editing(self) -> Iterator[None]:
        """As `writing`, with the tables upgraded to the newest format."""
        with self.writing():
            self.upgrade()
            yield

    def writing(self, patience: float = PATIENCE) -> AbstractContextManager[None]:
        """A block that is the only writer, and whose changes are all on the disk when it ends, or none."""
        if self._detached:
            raise GalleryError(f"{self.folder}: is read-only")
        return self._transaction("BEGIN IMMEDIATE", patience=patience)

    def write_or_detach[T](self, change: Callable[[], T]) -> T:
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
        return int(self.value("PRAGMA user_version"))

    def upgrade(self) -> None:
        """Bring the tables up to FORMAT. Call this inside `writing`."""
        for number in range(self.format + 1, FORMAT + 1):
            for statement in (*UPGRADES[number], f"PRAGMA user_version={number}"):
                self.execute(statement)

    @property
    def version(self) -> tuple[int, int]:
        """Differs after any change, by this process or another."""
        return self.value("PRAGMA data_version"), self._connection.total_changes

    @property
    def index_file(self) -> str | None:
        """The name of the file with the approximate index, if there is one."""
        return self.value("SELECT index_file FROM state")

    def value(self, query: str, *parameters: object) -> Any:
        """Return the first cell of a query's first row, or None if it has no rows."""
        row = self.execute(query, parameters).fetchone()
        return row and row[0]

    def column(self, query: str, *parameters: object) -> list[Any]:
        """Return the first cell of each of a query's rows."""
        return [row[0] for row in self.execute(query, parameters)]

    def bytes_on_disk(self) -> int:
        """Return the size of the record and the index file."""
        files = (self.folder / file for file in (FILE, self.index_file) if file)
        return sum(file.stat().st_size for file in files if file.exists())

    def scrub(self) -> None:
        """Finish a removal. Deleting zeroes a row, but not the stale copies that moving it between pages left."""
        with self.reading():
            scrubbed, version = self.value("SELECT scrubbed FROM state"), self.version
        if not scrubbed:
            with self.explaining():
                self._patiently("VACUUM")
            with self.writing():
                if self.version[0] == version[0]:  # or else another removal may have come in between
                    self.execute("UPDATE state SET scrubbed = 1")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn SQLite's and the system's errors into a GalleryError that names the gallery."""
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
    def _transaction(self, *opening: str, patience: float = PATIENCE, commit: bool = True) -> Iterator[None]:
        with self.explaining():
            try:
                for statement in opening:
                    self._patiently(statement, patience)
                yield
                if commit:
                    self._patiently("COMMIT")
            finally:
                self._connection.rollback()

    def _use(self, connection: sqlite3.Connection) -> None:
        self._connection, self.execute, self.executemany = connection, connection.execute, connection.executemany
        self.create_function = connection.create_function
        connection.create_function("name_key", 1, name_key, deterministic=True)
        for setting in SETTINGS:
            self._patiently(f"PRAGMA {setting}")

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
            self.value(f"PRAGMA {name}") for name in ("application_id", "user_version", "schema_version")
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


def _make_private_folder(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    if sys.platform == "win32":  # where chmod only sets the read-only flag; S-1-3-4 stands for the owner
        command = ["icacls", str(folder), "/inheritance:r", "/grant:r", "*S-1-3-4:(OI)(CI)F"]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            note(f"{folder}: its file system has no permissions, so others may read the gallery")
