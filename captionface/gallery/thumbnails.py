"""Pictures of a gallery's faces, cut from their photos."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from captionface.console import printable
from captionface.errors import ImageError
from captionface.faces.align import warp
from captionface.faces.finder import Box
from captionface.faces.frame import FRAME, MARGIN, frame_matrix
from captionface.io.images import load_image, load_reduced
from captionface.io.video import frame_at
from captionface.reports.sheet import Tile, font, sheet
from captionface.runtime.threads import in_order

if TYPE_CHECKING:
    from captionface.gallery.browsing import Entry
    from captionface.gallery.searching import Hit, Result

SIDE = 160
MAX_TILES = 2000


def thumbnail(image: str, box: Box, time: float | None = None) -> np.ndarray:
    """Return a square [160, 160, 3] around a box in a photo, or in a video's frame. Raises ImageError if it is gone."""
    if time is not None:
        return cut_out(frame_at(image, time), box)
    pixels, scale, _ = load_reduced(image, lambda *_: SIDE / (MARGIN * max(1, box[2] - box[0], box[3] - box[1])))
    return cut_out(pixels, np.array(box) * scale)


def cut_out(pixels: np.ndarray, box: Box | np.ndarray) -> np.ndarray:
    """Return a square [160, 160, 3] around a box in a picture."""
    return warp(pixels, frame_matrix(box) * SIDE / FRAME, (SIDE, SIDE))


def hits_sheet(results: Sequence[Result]) -> Image.Image:
    """Draw each query's face, and then its hits."""
    groups = []
    for result in results:
        tiles = [_tile(result.image, result.box, ["Query"])] if result.image and result.box else []
        tiles += [_tile(hit.image, hit.box, _lines(rank, hit), hit.time) for rank, hit in enumerate(result.hits, 1)]
        asked = [result.image and Path(result.image).name, result.text, result.person and str(result.person)]
        asked_for = " ".join(" + ".join(map(str, filter(None, asked))).split())
        verdict = {True: "match", False: "no match", None: "identifies nobody" if result.hits else "no face fits"}
        heading = f"{asked_for}: {verdict[result.match]}" if result.image or result.text else asked_for
        groups.append((f"{heading}\n{result.explanation}".strip(), tiles))
    return sheet(groups, SIDE, columns=6)


def faces_sheet(groups: Sequence[tuple[str, Sequence[Entry]]]) -> Image.Image:
    """Draw faces under their headings, each with its id."""

    def tile(face: Entry) -> Tile:
        return _tile(face.image, face.box, [f"Face {face.id}" + (", inferred" if face.inferred else "")], face.time)

    return sheet([(heading, list(in_order(tile, faces))) for heading, faces in groups], SIDE, columns=8)


def with_names(image: str, time: float | None, names: Sequence[tuple[Box, str | None]]) -> Image.Image:
    """Return an upright copy of a photo, or of a video's frame, with boxes and their names. Raises ImageError."""
    picture = Image.fromarray(load_image(image) if time is None else frame_at(image, time))
    pen, line = ImageDraw.Draw(picture), max(1, round(max(picture.size) / 500))
    for box, name in names:
        pen.rectangle(box, outline="lime" if name else "white", width=line)
    for box, name in names:
        if name:
            size = round(max(12, max(picture.size) / 70, (box[2] - box[0]) / 8))
            text, letters = printable(name), font(size)
            x = max(0, min(box[0], picture.width - letters.getlength(text) - size / 4))
            y = min(box[3] + 2 * line, picture.height - 1.4 * size)
            pen.text((x, y), text, "white", letters, stroke_width=1 + size // 10, stroke_fill="black")
    return picture


def _lines(rank: int, hit: Hit) -> list[str]:
    verdict = {True: "match", False: "no match", None: "fits" if hit.fits else f"face {hit.id}"}[hit.match]
    return [f"{rank}. {verdict}, {hit.score:.3f}", *filter(None, [hit.shown_name])]


def _tile(image: str, box: Box, lines: list[str], time: float | None = None) -> Tile:
    try:
        return thumbnail(image, box, time), [*lines, Path(image).name]
    except ImageError:
        return np.full((SIDE, SIDE, 3), 230, np.uint8), [*lines, f"missing: {Path(image).name}"]
