"""Hold an image file that cannot be opened twice by its path: bytes, an open file, or a pipe."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from captionface.errors import ImageError

MAX_BYTES = 1_000_000_000
CHUNK = 1 << 20
UNNAMED = "<image>"


@dataclass(frozen=True)
class Encoded:
    """An image file in memory.

    Attributes:
        name: What results and errors call it.
        content: The file's bytes.
    """

    name: str
    content: bytes = field(repr=False)


def encoded(image: Any) -> Encoded | None:
    """Read bytes, an open file or the path of a pipe. A file is read from its start if it can be, and left open.

    Args:
        image: Any input.

    Returns:
        Its content, or None if it is of another kind, such as the path of a regular file.

    Raises:
        ImageError: It cannot be read, is a device, is open as text, or is larger than `MAX_BYTES`.
    """
    if isinstance(image, bytes | bytearray | memoryview):
        return Encoded(UNNAMED, bytes(image))
    is_path = isinstance(image, str | os.PathLike)
    if not (_is_special(image) if is_path else hasattr(image, "read")):
        return None
    name = os.fspath(image) if is_path else file_name(image)
    try:
        if is_path:
            return Encoded(name, _read_pipe(Path(image)))
        if isinstance(image, io.TextIOBase):
            raise ImageError(f'{name}: is open as text; open it with "rb"')
        if getattr(image, "seekable", bool)():
            image.seek(0)
        return Encoded(name, read_bounded(image, name))
    except (OSError, ValueError) as error:  # a closed file raises the latter
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def file_name(file: Any) -> str:
    """Return the path of an open file on the disk. Any other, such as an archive's member, is `UNNAMED`."""
    on_disk = isinstance(file, io.FileIO | io.BufferedReader | io.BufferedRandom | io.TextIOWrapper)
    name = getattr(file, "name", None)
    return name if on_disk and isinstance(name, str) and os.path.isfile(name) else UNNAMED  # noqa: PTH113


def read_bounded(file: IO[bytes], name: str) -> bytes:
    """Read the rest of a binary file. Raises ImageError, with this name, past `MAX_BYTES`."""
    content = io.BytesIO()
    while chunk := file.read(CHUNK):
        if content.tell() + len(chunk) > MAX_BYTES:
            raise ImageError(f"{name}: larger than {MAX_BYTES // 10**6:,} MB")
        content.write(chunk)
    return content.getvalue()


def _is_special(path: str | os.PathLike[str]) -> bool:
    return not os.path.isfile(path) and os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112, PTH113


def _read_pipe(path: Path) -> bytes:
    if not path.is_fifo():
        raise ImageError(f"{path}: a device or a socket, where a photo is needed")
    # A plain open would wait for a writer for ever. This way, a pipe without one reads as empty.
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        os.set_blocking(pipe.fileno(), True)
        if content := read_bounded(pipe, str(path)):
            return content
    raise ImageError(f"{path}: a pipe to which nothing was written")
