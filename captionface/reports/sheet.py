"""Rows of captioned pictures, as one picture."""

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
        groups: Headings, each with its tiles. What follows a heading's first line is a remark, which is wrapped.
        side: Of a tile, in pixels.
        columns: The most tiles in a row.

    Returns:
        The sheet. Any other text that does not fit is cut short.
    """
    columns = max(3, min(columns, max(len(tiles) for _, tiles in groups)))
    steps = [side + GAP + 4 + LINE * max((len(lines) for _, lines in tiles), default=0) for _, tiles in groups]
    width = columns * (side + GAP) - GAP
    remarks = [_wrapped(heading.partition("\n")[2], 13, width) for heading, _ in groups]
    heights = [
        HEADING + LINE * len(remark) + step * -(-len(tiles) // columns)
        for step, remark, (_, tiles) in zip(steps, remarks, groups, strict=True)
    ]
    picture = Image.new("RGB", (width + 2 * GAP, GAP + sum(heights)), "white")
    pen, top = ImageDraw.Draw(picture), GAP
    for (heading, tiles), remark, step, height in zip(groups, remarks, steps, heights, strict=True):
        pen.text((GAP, top), _fitted(heading.partition("\n")[0], 16, width), INK, font(16))
        for row, line in enumerate(remark):
            pen.text((GAP, top + HEADING - 6 + LINE * row), line, FAINT, font(13))
        for place, (pixels, lines) in enumerate(tiles):
            x, y = GAP + place % columns * (side + GAP), top + HEADING + LINE * len(remark) + place // columns * step
            picture.paste(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC), (x, y))
            for row, line in enumerate(lines):
                pen.text((x, y + side + 4 + LINE * row), _fitted(line, 13, side), FAINT if row else INK, font(13))
        top += height
    return picture


def _fitted(text: str, size: int, width: int) -> str:
    text = printable(text[:200])
    while font(size).getlength(text) > width:
        text = text[:-2] + "…"
    return text


def _wrapped(text: str, size: int, width: int) -> list[str]:
    lines: list[str] = []
    for word in map(printable, text.split()):
        if lines and font(size).getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(_fitted(word, size, width))
    return lines


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has far more letters than Pillow's own. It is found without the slow import."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
