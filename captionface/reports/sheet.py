"""Rows of captioned pictures, as one picture."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from captionface.console import printable

Tile = tuple[np.ndarray, Sequence[str]]  # a square uint8 picture, and the lines under it

GAP, LINE, HEADING = 12, 18, 30
INK, FAINT = "#1c2330", "#5b6577"


def sheet(groups: Sequence[tuple[str, Sequence[Tile]]], side: int, columns: int) -> Image.Image:
    """Lay out groups of tiles as one picture.

    Args:
        groups: Headings, each with its tiles. A group takes as many rows as it needs.
        side: Of a tile, in pixels.
        columns: The most tiles in a row.

    Returns:
        The sheet. Text that does not fit is cut short.
    """
    columns = max(3, min(columns, max(len(tiles) for _, tiles in groups)))
    steps = [side + GAP + 4 + LINE * max((len(lines) for _, lines in tiles), default=0) for _, tiles in groups]
    heights = [HEADING + step * -(-len(tiles) // columns) for step, (_, tiles) in zip(steps, groups, strict=True)]
    picture = Image.new("RGB", (GAP + columns * (side + GAP), GAP + sum(heights)), "white")
    pen, top = ImageDraw.Draw(picture), GAP
    for (heading, tiles), step, height in zip(groups, steps, heights, strict=True):
        pen.text((GAP, top), _fitted(heading, 16, picture.width - 2 * GAP), INK, _font(16))
        for place, (pixels, lines) in enumerate(tiles):
            x, y = GAP + place % columns * (side + GAP), top + HEADING + place // columns * step
            picture.paste(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC), (x, y))
            for row, line in enumerate(lines):
                pen.text((x, y + side + 4 + LINE * row), _fitted(line, 13, side), FAINT if row else INK, _font(13))
        top += height
    return picture


def _fitted(text: str, size: int, width: int) -> str:
    text = printable(text[:200])
    while _font(size).getlength(text) > width:
        text = text[:-2] + "…"
    return text


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has far more letters than Pillow's own. It is found without the slow import."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
