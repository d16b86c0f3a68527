"""Find one person in a single picture of 100 faces, given another photo of them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from captionface.console import progress
from captionface.data.celeba import read_celeba
from captionface.embeddings import Embeddings
from captionface.errors import DataError, NoFaceError
from captionface.faces.load import load_image
from captionface.metrics.resampling import mean_interval

TILE = 216


def evaluate_crowd(embed: Callable[..., Embeddings], root: Path, grids: int, side: int) -> dict[str, Any]:
    """Each grid has `side` × `side` test photos of different people. `embed` is `CaptionFace.embed`."""
    by_person = defaultdict(list)
    for photo in read_celeba(root)["test"]:
        by_person[photo.identity].append(photo.path)
    albums = [paths for paths in by_person.values() if len(paths) > 1]
    if len(albums) < side**2:
        raise DataError(f"{root}: {len(albums)} test people have two photos, and a grid needs {side**2}")
    rng = np.random.default_rng(0)
    right, sought, seconds, faces = [], [], [], []
    for _ in progress(range(grids), "Searching"):
        people, target = rng.choice(len(albums), side**2, replace=False), rng.integers(side**2)
        shown, others = zip(*([albums[p][i] for i in rng.permutation(len(albums[p]))[:2]] for p in people), strict=True)
        tiles = np.stack([np.asarray(ImageOps.fit(Image.fromarray(load_image(path)), (TILE, TILE))) for path in shown])
        grid = tiles.reshape(side, side, TILE, TILE, 3).swapaxes(1, 2).reshape(side * TILE, side * TILE, 3)
        began, place = time.perf_counter(), -1
        try:
            query, crowd = embed(others[target]), embed(grid, face="all")
            x, y = crowd.boxes[np.argmax(crowd.embeddings @ query.embeddings[0])].reshape(2, 2).mean(axis=0) // TILE
            place = y * side + x
            faces.append(len(crowd.paths))
        except NoFaceError:
            pass  # which is a miss
        seconds.append(time.perf_counter() - began)
        right.append(place == target)
        sought.append(people[target])
    return {
        "benchmark": "crowd",
        "grids": grids,
        "faces_found": float(np.mean(faces or [0])),
        "accuracy": float(np.mean(right)),
        "interval": mean_interval(np.array(right), np.array(sought)),
        "median_seconds": float(np.median(seconds)),
    }
