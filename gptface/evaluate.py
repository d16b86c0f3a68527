"""Caption quality on the captioned test split, beside that of one constant caption."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.celeba import read_celeba
from captionface.datasets.degraded import degraded_batches
from captionface.datasets.photos import captioned
from captionface.faces import degrade
from captionface.reports.results import Result, exhibit
from gptface.metrics import bleu4, caption_metrics, show_errors
from gptface.predictor import GPTFace

CANDIDATES = 150


def constant_caption(root: Path) -> str:
    """Of a sample of training captions, the one with the best BLEU-4 when it is said of every training photo."""
    photos = captioned(read_celeba(root)["train"], root)
    sample = [photo.captions for photo in photos[:: max(1, len(photos) // CANDIDATES)]]
    return max((texts[0] for texts in sample), key=lambda text: bleu4([text] * len(sample), sample))


def evaluate_captions(model: GPTFace, root: Path, conditions: Sequence[str]) -> Iterator[Result]:
    """One record for the constant caption and one for each damage. An undetected face gets an empty caption."""
    degradations = {name: degrade.named(name) for name in conditions}
    split = CaptionedSplit(root)
    references, labels = [p.captions for p in split.photos], np.stack([p.attributes for p in split.photos])

    def record(system: str, condition: str, captions: list[str]) -> dict[str, Any]:
        names = {"benchmark": "captions", "damage": condition, "system": system, "photos": len(captions)}
        return names | caption_metrics(captions, references, labels)

    yield Result(record("constant", "clean", [constant_caption(root)] * len(labels)))
    for condition, degradation in degradations.items():
        batches = degraded_batches(split.crops, degradation)
        texts = [text for _, batch in batches for text in model.describe(model.encoder.encode(batch))]
        errors = exhibit(show_errors, texts, labels, partial(split.probe, degradation))
        scored = [text if found else "" for text, found in zip(texts, split.found, strict=True)]
        yield Result(record("gptface", condition, scored), [errors] if condition == conditions[0] else [])
