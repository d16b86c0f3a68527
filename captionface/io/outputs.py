"""The rule for every file that a user asks for: replace only what we wrote, keep it private, and write it whole."""

import csv
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from captionface.console import note
from captionface.errors import UsageError
from captionface.io.files import cache_folder, check_writable, digest, staged

Recogniser = Callable[[Path], bool]  # whether an existing file is one that we wrote

PRIVATE = 0o600
FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that starts so; an apostrophe prevents it


def check_outputs(
    targets: Iterable[Path], is_ours: Recogniser | None = None, inputs: Iterable[str | os.PathLike[str]] = ()
) -> None:
    """Refuse, before the work starts, any output that `writing` would refuse or that is also an input.

    Args:
        targets: The files to be written. Their folders are made.
        is_ours: As `writing` takes it.
        inputs: The files that the command reads, spelt in any way.

    Raises:
        UsageError: A target is an input, is someone else's file, or cannot be written.
    """
    read, by_folder = set(map(real_path, inputs)), {}
    for target in targets:
        if (real := real_path(target)) in read:
            raise UsageError(f"{target}: is an input, and would be replaced; choose another name")
        _replaceable_mode(target, is_ours)
        by_folder[real.parent] = real if target.is_symlink() else target
    for target in by_folder.values():
        check_writable(target)


@contextmanager
def writing(target: Path, is_ours: Recogniser | None = None, *, private: bool = True) -> Iterator[Path]:
    """Write an output file in one step. If `target` is a link, the file that it points to is written.

    Args:
        target: It may be absent, empty, or ours.
        is_ours: Recognises our own files by a mark in them. For a format without room for one, such as CSV, leave it
            out: the file's hash is then kept in the cache folder, and it is ours for as long as nobody edits it.
        private: Whether only the owner may read the file. In either case it gets no right that the old file lacked.

    Yields:
        The path to write to. It becomes `target` only if the block ends without an error.

    Raises:
        UsageError: The target is someone else's file, or no regular file.
        OSError: It cannot be written.
    """
    real = real_path(target)
    with staged(real if target.is_symlink() else target) as stage:
        yield stage
        old_mode = _replaceable_mode(target, is_ours)  # checked last, since a file may have appeared meanwhile
        if private or old_mode is not None:
            try:
                stage.chmod((PRIVATE if private else 0o666) & (0o666 if old_mode is None else old_mode))
            except OSError:
                note(f"{target.parent}: its file system has no permissions, so others may read what is written there")
        receipt = None if is_ours else digest(str(real), stage)
    if receipt:
        with suppress(OSError):  # without a receipt, the next run refuses the file and nothing is lost
            _receipt_file(real).parent.mkdir(parents=True, exist_ok=True)
            _receipt_file(real).write_text(receipt, "ascii")


def write_csv(target: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8") -> None:
    """Write a private table in which no text can run as a spreadsheet formula.

    Args:
        target: As `writing` takes it.
        header: The columns' names.
        rows: Their cells. Numbers stay numbers, and None is an empty cell.
        encoding: Excel needs "utf-8-sig" to show letters outside ASCII.

    Raises:
        UsageError: The target is someone else's file, or ours and edited since.
    """
    with writing(target) as stage, stage.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA) else cell for cell in row)


def real_path(path: str | os.PathLike[str]) -> Path:
    """Return the absolute path with its links followed. Unlike `Path.resolve`, this does not raise for a loop."""
    return Path(os.path.realpath(path))


def _replaceable_mode(target: Path, is_ours: Recogniser | None) -> int | None:
    """Return the mode of the file that would be replaced, or None if there is none. Raise if it must stay."""
    try:
        status = target.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UsageError(f"{target}: is {'a folder' if stat.S_ISDIR(status.st_mode) else 'a pipe or a device'}")
        if status.st_size and not (is_ours or _has_receipt)(target):
            raise UsageError(
                f"{target}: exists, and was not written by captionface or was edited since; "
                "choose another name, or remove it"
            )
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"{target}: cannot be written ({error.strerror})") from error
    return stat.S_IMODE(status.st_mode)


def _receipt_file(real: Path) -> Path:
    return cache_folder() / "written" / digest(str(real))


def _has_receipt(target: Path) -> bool:
    receipt = _receipt_file(real := real_path(target))
    return receipt.is_file() and receipt.read_bytes() == digest(str(real), real).encode()
