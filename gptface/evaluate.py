"""Caption quality on CelebA's test photos, beside that of one constant caption."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.celeba import Texts, read_celeba
from captionface.datasets.degraded import degraded_batches
from captionface.datasets.photos import captioned
from captionface.faces import degrade
from captionface.faces.portrait import portrait
from captionface.reports.results import Result, exhibit
from gptface.metrics import bleu4, caption_metrics, show_errors
from gptface.predictor import GPTFace
from gptface.prompts import Style

CANDIDATES = 150
REFERENCES: dict[Style, Texts] = {"celeba": "mmceleba", "plain": "face2text"}


def constant_caption(root: Path, texts: Texts) -> str:
    """Return the one of a sample of training captions with the best BLEU-4 when it is said of every training photo."""
    photos = captioned(read_celeba(root, texts)["train"], root)
    sample = [photo.captions for photo in photos[:: max(1, len(photos) // CANDIDATES)]]
    return max((own[0] for own in sample), key=lambda text: bleu4([text] * len(sample), sample))


def evaluate_captions(
    model: GPTFace, root: Path, conditions: Sequence[str], style: Style = "celeba"
) -> Iterator[Result]:
    """Score the captions of the test photos that have references.

    Args:
        model: The captioner.
        root: CelebA's folder.
        conditions: Names of degradations. A degraded face is its aligned crop alone, without the rest of the photo.
        style: Also chooses the references.

    Yields:
        A result for the constant caption, and one for each condition. An undetected face gets an empty caption.

    Raises:
        DataError: The folder lacks the photos or the references.
        UsageError: A condition is unknown, or the weights cannot write the style.
    """
    degradations = {name: degrade.named(name) for name in conditions}
    split = CaptionedSplit(root, texts=REFERENCES[style])
    references, labels = [p.captions for p in split.photos], np.stack([p.attributes for p in split.photos])

    def record(system: str, condition: str, captions: list[str]) -> dict[str, Any]:
        names = {"benchmark": "captions", "style": style, "damage": condition, "system": system}
        metrics = caption_metrics(captions, references, labels)
        if style == "plain":
            del metrics["faulty"]  # a test for CelebA's grammar, to which "a little girl" says "young" twice
        return names | {"photos": len(captions)} | metrics

    yield Result(record("constant", "clean", [constant_caption(root, REFERENCES[style])] * len(labels)))
    for condition, degradation in degradations.items():
        portraits = aligned_crops([p.path for p in split.photos], portrait)[0] if condition == "clean" else None
        texts = []
        for rows, batch in degraded_batches(split.crops, degradation):
            features = model.encoder.encode(batch)
            estimates = None if portraits is None else model.appearance.estimates(portraits[rows], features)
            texts += model.describe(features, style=style, estimates=estimates)
        errors = exhibit(show_errors, texts, labels, partial(split.probe, degradation))
        scored = [text if found else "" for text, found in zip(texts, split.found, strict=True)]
        yield Result(record("gptface", condition, scored), [errors] if condition == conditions[0] else [])
