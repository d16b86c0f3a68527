"""Pictures that are no photograph of a face. They share no code with those that the screen is trained on."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from captionface.faces.align import SIZE, TEMPLATE

SIDE = 2 * SIZE  # of a photo, whose middle is the aligned crop
ZOOM = 3  # cartoons are drawn this much larger, for smooth edges
SKINS = ((255, 221, 51), (250, 214, 184), (224, 172, 128), (168, 112, 72), (104, 68, 46))


def noise(rng: Generator) -> np.ndarray:
    """Uniform noise, with a grain of one to eight pixels."""
    cells = SIDE // int(rng.integers(1, 9))
    return np.asarray(Image.fromarray(rng.integers(0, 256, (cells, cells, 3), np.uint8)).resize((SIDE, SIDE)))


def black(rng: Generator) -> np.ndarray:
    """What a camera takes with the lens covered: black, but for a few grey levels of noise."""
    return rng.poisson(rng.uniform(0.2, 4), (SIDE, SIDE, 3)).astype(np.uint8)


def cartoon(rng: Generator) -> np.ndarray:
    """Head and shoulders in flat colours with outlines."""

    def colour(most: int = 256) -> tuple[int, ...]:
        return tuple(rng.integers(0, most, 3).tolist())

    def box(centre: np.ndarray, *radii: float) -> list[float]:
        return (ZOOM * (SIZE / 2 + np.concatenate([centre - radii, centre + radii]))).tolist()

    canvas = Image.new("RGB", (ZOOM * SIDE, ZOOM * SIDE), colour())
    pen, line, hair = ImageDraw.Draw(canvas), int(rng.integers(2, 3 * ZOOM)), colour(160)
    head, (width, height) = np.array([56, 58]), rng.uniform((42, 54), (54, 64))
    pen.ellipse(box(np.array([56, 175]), 85, 55), colour(), "black", line)
    pen.ellipse(box(head - (0, 8), width + rng.uniform(0, 12), height + rng.uniform(0, 8)), hair)
    pen.ellipse(box(head, width, height), SKINS[rng.integers(len(SKINS))], "black", line)
    pen.ellipse(box(np.array([rng.normal(56, 6), 10]), 0.8 * width, rng.uniform(12, 22)), hair)
    eye, iris, brow = rng.uniform((7, 4), (12, 9)), colour(140), rng.uniform(9, 15)
    for centre in TEMPLATE[:2]:
        pen.ellipse(box(centre, *eye), "white", "black", line // 2)
        pen.ellipse(box(centre, 4, 4), iris)
        pen.ellipse(box(centre, 2, 2), "black")
        pen.arc(box(centre - (0, brow - 4), 12, 5), 200, 340, hair, 2 * line)
    pen.arc(box(TEMPLATE[2] - (0, 2), *rng.uniform(4, 8, 2)), 20, 160, "black", line)
    mouth = box(TEMPLATE[3:].mean(axis=0) - (0, 3), *rng.uniform((12, 3), (20, 11)))
    if rng.random() < 0.5:
        pen.chord(mouth, 0, 180, "white" if rng.random() < 0.5 else "brown", "black", line)
    else:
        pen.arc(mouth, 10, 170, "darkred", line)
    return np.asarray(canvas.reduce(ZOOM))


KINDS: dict[str, Callable[[Generator], np.ndarray]] = {kind.__name__: kind for kind in (noise, black, cartoon)}


def picture(kind: str, aligned: bool, number: int) -> np.ndarray:
    """The picture of one of the KINDS with this number, as uint8 RGB: all of it, or its middle as an aligned crop."""
    whole, middle = KINDS[kind](np.random.default_rng(number)), slice(SIZE // 2, SIZE // 2 + SIZE)
    return np.ascontiguousarray(whole[middle, middle]) if aligned else whole
