"""python evaluation/extraction.py CELEBA: how often CelebA's labels confirm the attributes read from its test texts."""

import json
import sys
from pathlib import Path

import numpy as np

from captionface.datasets.celeba import read_celeba
from captionface.text.extraction import extract

if __name__ == "__main__":
    photos = read_celeba(Path(sys.argv[1]))["test"]
    for source, field in (("Multi-Modal CelebA-HQ", "captions"), ("Face2Text", "descriptions")):
        rows = [(extract(text), photo.attributes) for photo in photos for text in getattr(photo, field)]
        stated, labels = map(np.stack, zip(*rows, strict=True))
        record = {
            "source": source,
            "texts": len(rows),
            "precision": (stated == labels).sum() / np.count_nonzero(stated),
            "attributes_per_text": np.count_nonzero(stated) / len(rows),
        }
        print(json.dumps(record))
