"""A tiny data set that is made from the two sample photos, to check a set-up."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from captionface.faces import degrade
from captionface.faces.align import TEMPLATE, similarity, warp
from captionface.faces.finder import FaceFinder
from captionface.io.files import cache_folder, digest, sole_writer, staged

PEOPLE, PHOTOS_EACH, SIDE = 20, 4, 160
CAPTIONS = {"collins.jpg": "A smiling woman with short hair.", "hopper.jpg": "An older woman with glasses and a hat."}


def demo_table() -> Path:
    """Return the table of the demo's photos and captions, which are made in the cache on first use."""
    folder = cache_folder() / "demo" / digest(Path(__file__))
    with sole_writer(folder):
        if not folder.exists():
            with staged(folder) as stage:
                _write(stage)
    return folder / "people.csv"


def _write(folder: Path) -> None:
    """Each made-up person is a sample face under a smooth warp of their own, and each photo has its own light."""
    package = Path(__file__).parents[1]
    samples = package / "samples" if (package / "samples").is_dir() else package.parent / "samples"  # a wheel's or not
    finder, rng, rows = FaceFinder(), np.random.default_rng(0), ["image,identity,caption"]
    folder.mkdir()
    grid = np.stack(np.meshgrid(np.arange(SIDE), np.arange(SIDE)), axis=-1)
    for number, (name, caption) in enumerate(CAPTIONS.items()):
        matrix = similarity(finder.find(samples / name)[0].landmarks, TEMPLATE + 24)
        face = warp(np.asarray(Image.open(samples / name).convert("RGB")), matrix, (SIDE, SIDE), cv2.BORDER_REPLICATE)
        for person in range(number, PEOPLE, len(CAPTIONS)):
            moves = cv2.resize(rng.normal(0, 3, (8, 8, 2)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
            x, y = (grid + moves).astype(np.float32).transpose(2, 0, 1)
            warped = cv2.remap(face, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            for photo in range(PHOTOS_EACH):
                pixels = degrade.uneven_light(degrade.jitter(warped, rng, 2), rng)
                Image.fromarray(pixels).save(folder / f"{person}-{photo}.jpg", quality=90)
                rows.append(f"{person}-{photo}.jpg,{person},{caption}")
    (folder / "people.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
