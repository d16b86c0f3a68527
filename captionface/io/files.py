"""The cache folder, digests, and writes that never leave half a file."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from captionface.errors import UsageError


def cache_folder() -> Path:
    """Return `CAPTIONFACE_CACHE`, or else the user's cache folder for this program."""
    return Path(os.environ.get("CAPTIONFACE_CACHE") or user_cache_path("captionface")).expanduser()


def canonical_path(path: str | os.PathLike[str], resolve: Callable[[str], str] = os.path.realpath) -> str:
    """Return one spelling of a file's path, however its folder is reached.

    Args:
        path: The file need not exist. If it is a link itself, it is not followed.
        resolve: Resolves the folder. Pass a cached `os.path.realpath` for many files.
    """
    folder, name = os.path.split(path)
    return os.path.join(resolve(folder), name)  # noqa: PTH118 (called for every photo; Path is slower)


def sha256(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """Return a 16-character hash of the parts together. A `Path` stands for its file's content."""
    text = "\0".join(sha256(part) if isinstance(part, Path) else str(part) for part in parts)
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Write a file or folder in one step. For a file that a user names, use `outputs.writing` instead.

    Args:
        target: It is replaced only if the block ends without an error.

    Yields:
        The path to write to, in a private folder beside the target.

    Raises:
        OSError: The write failed. The error names the target.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(dir=target.parent, prefix=_stage_prefix(target)))
    try:
        yield stage / target.name
        (stage / target.name).replace(target)
    except OSError as error:
        if error.errno and (not error.filename or str(stage) in str(error.filename)):
            error.filename = str(target)  # a failed write names no file, and the stage means nothing to the user
        raise
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def sole_writer(target: Path) -> Iterator[None]:
    """Wait until no other process is making `target`, and remove what a killed one left of it."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        for left in target.parent.glob(f"{_stage_prefix(target)}*"):
            shutil.rmtree(left, ignore_errors=True)
        yield


def _stage_prefix(target: Path) -> str:
    return f".partial-{digest(target.name)}-"


def check_writable(target: Path) -> None:
    """Make the target's folder, and raise UsageError now if the target could not be written later."""
    try:
        if target.is_dir():
            raise UsageError(f"{target}: is a folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise UsageError(f"{target}: cannot be written ({error.strerror})") from error
