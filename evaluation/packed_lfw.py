"""python evaluation/packed_lfw.py LFW: pack LFW's aligned faces into an InsightFace .bin file, and score that."""

import io
import pickle
import sys
import tempfile
from pathlib import Path
from typing import cast

from PIL import Image

from captionface.cli.main import app
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.pair_sets import read_pairs
from captionface.datasets.pairs import Pairs


def pack(pairs: Pairs, target: Path) -> None:
    """As PNG, so that no pixel changes."""
    images = []
    for crop in aligned_crops(cast(list[Path], pairs.images))[0]:
        Image.fromarray(crop).save(file := io.BytesIO(), "PNG", compress_level=1)
        images.append(file.getvalue())
    both = [images[side] for pair in zip(pairs.first, pairs.second, strict=True) for side in pair]
    target.write_bytes(pickle.dumps((both, pairs.same.tolist())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        pack(read_pairs("lfw", Path(sys.argv[1])), Path(folder, "lfw.bin"))
        for options in ([], ["--mirror"]):
            app(["evaluate", "lfw", folder, "--captions", "none", "--json", *options], standalone_mode=False)
