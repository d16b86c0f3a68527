"""Arrays that are computed once, kept in the cache folder, and mapped into memory."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from captionface.console import progress
from captionface.faces import detect
from captionface.faces.align import SIZE, TEMPLATE, Cut, align
from captionface.faces.finder import checked_crop
from captionface.io.files import cache_folder, digest, sole_writer, staged
from captionface.io.images import load_image
from captionface.runtime.threads import in_order

VERSION = 2  # of how crops and features are made
WHOLE = (224, 224)  # the size of photos that are not of faces

Compute = Callable[[range], Sequence[np.ndarray]]


def cached_rows(name: str, key: str, count: int, compute: Compute, batch: int = 32) -> list[np.ndarray]:
    """Compute arrays once, and map them from the cache.

    Args:
        name: Starts the folder's name, and shows in the progress bar.
        key: Changes whenever the content would.
        count: The rows of each array.
        compute: Returns each array's part for a range of rows.
        batch: Rows for each call of it.

    Returns:
        The arrays, read-only.
    """
    folder = cache_folder() / "features" / f"{name}-{digest(VERSION, key)}"
    if not folder.exists():
        with sole_writer(folder):
            if not folder.exists():  # or another process was first
                batches = [range(count)[start : start + batch] for start in range(0, count, batch)]
                with staged(folder) as stage:
                    _fill(stage, progress(batches, f"Caching {name}"), count, compute)
    return [np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))]


def _fill(folder: Path, batches: Iterable[range], count: int, compute: Compute) -> None:
    """By plain writes, since a write to a mapped file on a full disk kills the process."""
    folder.mkdir()
    kinds: dict[int, np.dtype] = {}
    for rows in batches:
        for number, part in enumerate(compute(rows)):
            with (folder / f"{number}.npy").open("ab") as file:
                if not rows.start:
                    header = {"descr": part.dtype.str, "fortran_order": False, "shape": (count, *part.shape[1:])}
                    np.lib.format.write_array_header_1_0(file, header)
                file.write(part.astype(kinds.setdefault(number, part.dtype), copy=False).tobytes())


def files_key(paths: Sequence[Path]) -> str:
    """Return a key that changes when any of the files is renamed, replaced or edited."""
    return digest(*((str(path.absolute()), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths))


@cache
def detector_key() -> str:
    """Return a key that changes with the shipped detector's weights."""
    return digest(*detect.detector_files())


def main_landmarks(paths: Sequence[Path]) -> np.ndarray:
    """Return the landmarks of each photo's main face [photos, 5, 2], or NaN where there is none."""
    detector = cache(detect.Detector)

    def compute(rows: range) -> list[np.ndarray]:
        find = detector().detect
        found = in_order(lambda row: find(load_image(paths[row])), rows)
        return [np.array([faces[0].landmarks if faces else np.full((5, 2), np.nan) for faces in found])]

    return cached_rows("landmarks", digest(files_key(paths), detector_key()), len(paths), compute)[0]


def aligned_crops(paths: Sequence[Path], cut: Cut = align) -> tuple[np.ndarray, np.ndarray]:
    """Detect and crop each photo's main face, through the cache.

    Args:
        paths: The photos.
        cut: Makes a crop from a photo and five landmarks.

    Returns:
        The crops, black where there is no face, and whether there is one [photos].

    Raises:
        ImageError: A photo cannot be read.
    """
    landmarks = cache(lambda: main_landmarks(paths))
    black = cut(np.zeros((SIZE, SIZE, 3), np.uint8), TEMPLATE)

    def compute(rows: range) -> tuple[np.ndarray, np.ndarray]:
        found = ~np.isnan(landmarks()[rows, 0, 0])
        crops = in_order(lambda r: cut(load_image(paths[r]), landmarks()[r]) if found[r - rows.start] else black, rows)
        return np.stack(list(crops)), found

    key = digest(files_key(paths), detector_key())
    crops, found = cached_rows("crops" if cut is align else cut.__name__, key, len(paths), compute)
    return crops, found


def given_crops(paths: Sequence[Path]) -> np.ndarray:
    """Load files that hold aligned crops already. Raises ImageError for one of another size."""

    def compute(rows: range) -> list[np.ndarray]:
        return [np.stack([checked_crop(load_image(paths[row]), str(paths[row])) for row in rows])]

    return cached_rows("given", files_key(paths), len(paths), compute)[0]


def fitted_photos(paths: Sequence[Path], size: tuple[int, int]) -> np.ndarray:
    """Return the largest central part of each photo, scaled to this width and height. No face is looked for."""

    def compute(rows: range) -> list[np.ndarray]:
        return [np.stack([np.asarray(ImageOps.fit(Image.fromarray(load_image(paths[row])), size)) for row in rows])]

    return cached_rows("fitted", digest(files_key(paths), size), len(paths), compute)[0]
