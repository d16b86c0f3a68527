"""Find one person in a single picture of 100 faces, given another photo of them."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from captionface.benchmarks.templates import NO_MATCH, Templates, score_factors
from captionface.console import progress
from captionface.datasets.celeba import read_celeba
from captionface.errors import DataError, NoFaceError
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.thresholds import Thresholds
from captionface.io.images import load_image
from captionface.metrics.resampling import mean_interval

TILE = 216


def evaluate_crowd(
    embed: Callable[..., Embeddings], thresholds: Thresholds | None, root: Path, grids: int, side: int
) -> dict[str, Any]:
    """Search grids of CelebA's test photos, each of different people. The best-scoring face must be the right one.

    Args:
        embed: `CaptionFace.embed`.
        thresholds: Give the faces' offsets and the screen. Without them, the score is the plain cosine.
        root: CelebA's folder.
        grids: How many pictures to search.
        side: Faces along each side of one.

    Returns:
        One record, which also has the accuracy of the plain cosine.

    Raises:
        DataError: CelebA is damaged, or has too few people for a grid.
    """

    def templates(faces: Embeddings) -> Templates:
        assessment = thresholds.assess(faces.embeddings, faces.details["damage"]) if thresholds else None
        return Templates(faces.embeddings, np.ones(len(faces.paths), bool), assessment)

    by_person = defaultdict(list)
    for photo in read_celeba(root)["test"]:
        by_person[photo.identity].append(photo.path)
    albums = [paths for paths in by_person.values() if len(paths) > 1]
    if len(albums) < side**2:
        raise DataError(f"{root}: {len(albums)} test people have two photos, and a grid needs {side**2}")
    rng = np.random.default_rng(0)
    hits, sought, seconds, faces = [], [], [], []
    for _ in progress(range(grids), "Searching"):
        people, target = rng.choice(len(albums), side**2, replace=False), rng.integers(side**2)
        shown, others = zip(*([albums[p][i] for i in rng.permutation(len(albums[p]))[:2]] for p in people), strict=True)
        tiles = np.stack([np.asarray(ImageOps.fit(Image.fromarray(load_image(path)), (TILE, TILE))) for path in shown])
        grid = tiles.reshape(side, side, TILE, TILE, 3).swapaxes(1, 2).reshape(side * TILE, side * TILE, 3)
        began, places = time.perf_counter(), np.full(2, -1)
        try:
            query, crowd = embed(others[target]), embed(grid, face="all")
            left, right = score_factors(templates(query), templates(crowd))
            best = [np.argmax(right @ left[0]), np.argmax(crowd.embeddings @ query.embeddings[0])]
            places = crowd.boxes[best].reshape(-1, 2, 2).mean(axis=1) // TILE @ (1, side)
            places[0] = places[0] if right[best[0]] @ left[0] > NO_MATCH else -1
            faces.append(len(crowd.paths))
        except NoFaceError:
            pass  # which is a miss
        seconds.append(time.perf_counter() - began)
        hits.append(places == target)
        sought.append(people[target])
    normalised, plain = np.transpose(hits)
    return {
        "benchmark": "crowd",
        "grids": grids,
        "faces_found": float(np.mean(faces or [0])),
        "normalised": bool(thresholds and thresholds.cohort),
        "accuracy": float(normalised.mean()),
        "interval": mean_interval(normalised, np.array(sought)),
        "unnormalised_accuracy": float(plain.mean()),
        "median_seconds": float(np.median(seconds)),
    }
