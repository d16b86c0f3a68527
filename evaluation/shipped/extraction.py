"""How often CelebA's labels confirm the attributes that are read from its test texts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface.datasets.celeba import read_celeba
from captionface.text.extraction import extract
from evaluation.catalogue import (
    benchmark,
    table,
)
from evaluation.cells import Record, Rows, percent
from evaluation.result_files import read


@benchmark("extraction", (), minutes=0.5)
def measure(celeba: Path) -> Iterator[Record]:
    photos = read_celeba(celeba)["test"]
    for source, field in (("Multi-Modal CelebA-HQ", "captions"), ("Face2Text", "descriptions")):
        rows = [(extract(text), photo.attributes) for photo in photos for text in getattr(photo, field)]
        stated, labels = map(np.stack, zip(*rows, strict=True))
        record = {
            "source": source,
            "texts": len(rows),
            "precision": (stated == labels).sum() / np.count_nonzero(stated),
            "attributes_per_text": np.count_nonzero(stated) / len(rows),
        }
        yield record


@table
def extraction() -> Rows:
    return [
        ["", "Texts", "Precision", "Attributes a text"],
        *(
            [r["source"], f"{r['texts']:,}", percent(r["precision"]), f"{r['attributes_per_text']:.1f}"]
            for r in read("extraction")
        ),
    ]
