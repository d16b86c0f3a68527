"""A photo with an identity and captions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captionface.errors import DataError
from captionface.io.files import digest
from captionface.text.attributes import NAMES, NOT_MENTIONED

UNLABELLED = np.full(len(NAMES), NOT_MENTIONED, np.int8)
HASHED = 64  # photos of a training set


@dataclass(frozen=True)
class Photo:
    """One photo of a data set.

    Attributes:
        path: The file.
        identity: Who it shows.
        attributes: [40], each PRESENT or ABSENT; or UNLABELLED.
        captions: Its own, perhaps none.
        descriptions: Further texts, which only the fusion is trained on.
        from_grammar: Whether the captions state nothing but attributes, so that their truth can be checked.
    """

    path: Path
    identity: int | str
    attributes: np.ndarray
    captions: tuple[str, ...]
    descriptions: tuple[str, ...] = ()
    from_grammar: bool = False


def captioned(photos: list[Photo], source: Path) -> list[Photo]:
    """Return the photos that have captions of their own. If none has, raise a DataError that names `source`."""
    if kept := [photo for photo in photos if photo.captions]:
        return kept
    raise DataError(f"{source}: a split has no photo with captions; docs/data.md says which files hold them")


def sample_hashes(photos: list[Photo]) -> list[str]:
    """Hash some of the photos' files, evenly spread. Weights keep these to know their training set, and name nobody."""
    return [digest(photo.path) for photo in photos[:: -(-len(photos) // HASHED)]]
