"""InsightFace's .bin files: a pickle of 2N encoded, aligned images and N flags.

Unpickling can run code, so no class or function that a file names is ever imported. NumPy's few get harmless stand-ins.
"""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from captionface.datasets.cache.arrays import cached_rows
from captionface.datasets.pairs import FOLDS, Pairs
from captionface.errors import DataError, ImageError
from captionface.faces.finder import checked_crop
from captionface.io.files import sha256
from captionface.io.images import FORMATS, load_image

MAX_BYTES = 2_000_000_000
MAX_PAIRS = 1_000_000


class _Array:
    """Stands in for an array, and for its type. Only the bytes are kept."""

    content: Any = b""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: tuple[object, ...]) -> None:
        self.content = state[-1]


STAND_INS: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): _Array,
    ("numpy", "dtype"): _Array,
    ("numpy", "_reconstruct"): _Array,
    ("numpy", "_frombuffer"): lambda content, *layout: content,
    ("numpy", "scalar"): lambda kind, content: any(content),
    ("_codecs", "encode"): lambda text, encoding: text.encode("latin-1"),  # how protocol 2 writes bytes
}


class _Reader(pickle._Unpickler):  # the faster one would allocate a table as large as any index in the file
    def find_class(self, module: str, name: str) -> Any:
        if (key := (module.partition(".")[0], name)) not in STAND_INS:
            raise DataError(f"it asks to run {module}.{name}")
        return STAND_INS[key]


def read_packed(path: Path) -> Pairs:
    """Read a .bin file, without running code from it.

    Returns:
        Its pairs in ten consecutive folds. An image that is in the file several times is kept once.

    Raises:
        DataError: It is damaged, too large, lacks a kind of pair, or asks to run code.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"it is larger than {MAX_BYTES // 10**9} GB")
        with path.open("rb") as file:
            images, flags = _Reader(file, encoding="bytes").load()
        flags = _content(flags) if not isinstance(flags, list | tuple) else flags
        if not 2 * FOLDS <= len(images) == 2 * len(flags) <= 2 * MAX_PAIRS or not set(flags) <= {0, 1}:
            raise DataError(f"it has {len(images)} images and {len(flags)} flags, not {FOLDS} to {MAX_PAIRS:,} pairs")
        index: dict[bytes, int] = {}
        places = np.array([index.setdefault(_content(image), len(index)) for image in images])
    except DataError as error:
        raise DataError(f"{path}: refused, as {error}") from None
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except Exception as error:  # an unpickler raises whatever the damage leads it to
        raise DataError(f"{path}: damaged, or not an InsightFace .bin file") from error
    same = np.array(list(flags), bool)
    if same.all() or not same.any():
        raise DataError(f"{path}: needs both genuine and impostor pairs")
    return Pairs(path, list(index), places[::2], places[1::2], same, np.arange(len(same)) * FOLDS // len(same))


def _content(value: object) -> bytes:
    return memoryview(value.content if isinstance(value, _Array) else value).tobytes()  # type: ignore[arg-type]


def unpacked_crops(path: Path, images: list[bytes]) -> np.ndarray:
    """Decode the images of the .bin file at `path`, through the cache.

    Returns:
        The crops [images, 112, 112, 3].

    Raises:
        DataError: One is not an image of that size.
    """

    def decode(row: int) -> np.ndarray:
        try:
            return checked_crop(load_image(Image.open(io.BytesIO(images[row]), formats=FORMATS)), "it")
        except (ImageError, OSError, Image.DecompressionBombError) as error:
            cause = error if isinstance(error, ImageError) else "not an image"
            raise DataError(f"{path}: one of its images cannot be used ({cause})") from error

    return cached_rows("packed", sha256(path), len(images), lambda rows: [np.stack([decode(row) for row in rows])])[0]
