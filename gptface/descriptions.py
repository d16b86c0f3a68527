"""Face2Text's descriptions of CelebA's training identities, whether or not their photos are on disk."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captionface.datasets.caption_pool import RACE
from captionface.datasets.celeba import LABELS, _face2text, _needed, _table
from captionface.datasets.splits import train_or_validation
from captionface.text.attributes import NAMES

JUDGEMENT = re.compile(
    r"attractiv|beautiful|handsome|pretty|gorgeous|sexy|ugly|\bfat\b|overweight|obese", re.IGNORECASE
)


@dataclass(frozen=True)
class Description:
    """What a person wrote of one of CelebA's images.

    Attributes:
        image: CelebA's name for it.
        text: With a capital and a full stop, and otherwise as it was typed.
        labels: CelebA's [40].
    """

    image: str
    text: str
    labels: np.ndarray


def training_descriptions(root: Path) -> list[Description]:
    """Read the descriptions of training identities, but for those that name a race or judge looks.

    Args:
        root: CelebA's folder.

    Returns:
        The descriptions, or an empty list if the folder has no Face2Text.

    Raises:
        DataError: A label file is missing or damaged.
    """
    if not (texts := _face2text(root)):
        return []
    identities, partitions, labels = (
        _table(_needed(root, file), texts, columns) for file, columns in zip(LABELS, (1, 1, len(NAMES)), strict=True)
    )
    return [
        Description(image, f"{text[0].upper()}{text[1:].rstrip('.')}.", labels[image].astype(np.int8))
        for image in sorted(texts)
        if partitions[image][0] == 0 and train_or_validation(int(identities[image][0])) == "train"
        for text in (" ".join(raw.split()) for raw in texts[image])
        if text and not RACE.search(text) and not JUDGEMENT.search(text)
    ]
