"""Pictures of a gallery's faces, cut from their photos."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from captionface.errors import ImageError
from captionface.faces.align import warp
from captionface.faces.finder import Box
from captionface.faces.frame import FRAME, MARGIN, frame_matrix
from captionface.io.images import load_reduced
from captionface.reports.sheet import Tile, sheet

if TYPE_CHECKING:
    from captionface.gallery.searching import Hit, Result

SIDE = 160
MAX_TILES = 2000


def thumbnail(image: str, box: Box) -> np.ndarray:
    """A square around the box [160, 160, 3]. Raises ImageError if the photo is gone."""
    pixels, scale, _ = load_reduced(image, lambda *_: SIDE / (MARGIN * max(1, box[2] - box[0], box[3] - box[1])))
    return cut_out(pixels, np.array(box) * scale)


def cut_out(pixels: np.ndarray, box: Box | np.ndarray) -> np.ndarray:
    return warp(pixels, frame_matrix(box) * SIDE / FRAME, (SIDE, SIDE))


def hits_sheet(results: Sequence[Result]) -> Image.Image:
    """For each query, its face and then its hits."""
    groups = []
    for result in results:
        tiles = [_tile(result.image, result.box, ["Query"])] if result.image and result.box else []
        tiles += [_tile(hit.image, hit.box, _lines(rank, hit)) for rank, hit in enumerate(result.hits, 1)]
        asked = " + ".join(filter(None, [result.image and Path(result.image).name, result.text]))
        verdict = {True: "match", False: "no match", None: "identifies nobody" if result.hits else "no face fits"}
        groups.append((f"{asked}: {verdict[result.match]}", tiles))
    return sheet(groups, SIDE, columns=6)


def _lines(rank: int, hit: Hit) -> list[str]:
    verdict = {True: "match", False: "no match", None: "fits"}[hit.match]
    return [f"{rank}. {verdict}, {hit.score:.3f}", *filter(None, [hit.person])]


def _tile(image: str, box: Box, lines: list[str]) -> Tile:
    try:
        return thumbnail(image, box), [*lines, Path(image).name]
    except ImageError:
        return np.full((SIDE, SIDE, 3), 230, np.uint8), [*lines, f"missing: {Path(image).name}"]
