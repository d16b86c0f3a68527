"""Arrays that are computed once, kept in the cache folder, and mapped into memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from captionface.console import progress
from captionface.faces import detect
from captionface.faces.align import SIZE, align
from captionface.faces.load import load_image
from captionface.runtime.files import cache_folder, digest, staged

VERSION = 1  # of how crops and features are made


def cached_rows(
    name: str, key: str, count: int, compute: Callable[[range], Sequence[np.ndarray]], batch: int = 32
) -> list[np.ndarray]:
    """Arrays of `count` rows each, filled batch by batch with what `compute` returns for a range of rows."""
    folder = cache_folder() / "features" / f"{name}-{digest(VERSION, key)}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with staged(folder) as stage:
                stage.mkdir()
                arrays: list[np.memmap] = []
                for start in progress(range(0, count, batch), f"Caching {name}"):
                    parts = compute(range(start, min(start + batch, count)))
                    arrays = arrays or [
                        np.lib.format.open_memmap(stage / f"{i}.npy", "w+", part.dtype, (count, *part.shape[1:]))
                        for i, part in enumerate(parts)
                    ]
                    for array, part in zip(arrays, parts, strict=True):
                        array[start : start + batch] = part
                for array in arrays:
                    array.flush()
                del arrays, array  # Windows does not rename a folder whose files are mapped
    return [np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))]


def files_key(paths: Sequence[Path]) -> str:
    """Changes when any of the files is renamed, replaced or edited."""
    return digest(*((str(path.absolute()), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths))


def aligned_crops(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    """Each photo's main face [photos, 112, 112, 3], black where there is none, and whether there is one [photos]."""
    detector = cache(detect.Detector)

    def compute(rows: range) -> tuple[np.ndarray, np.ndarray]:
        crops, found = np.zeros((len(rows), SIZE, SIZE, 3), np.uint8), np.zeros(len(rows), bool)
        for i, row in enumerate(rows):
            image = load_image(paths[row])
            if faces := detector().detect(image):
                crops[i], found[i] = align(image, faces[0].landmarks), True
        return crops, found

    crops, found = cached_rows("crops", files_key(paths), len(paths), compute)
    return crops, found
