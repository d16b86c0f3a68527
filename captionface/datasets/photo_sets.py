"""The data sets that have identities and captions, behind one reader."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from captionface.datasets.celeba import Texts, read_celeba
from captionface.datasets.cub import read_cub
from captionface.datasets.custom import read_own
from captionface.datasets.photos import Photo
from captionface.datasets.splits import Splits

PhotoLayout = Literal["celeba", "table", "cub"]


def read_photos(path: Path, layout: PhotoLayout = "celeba", texts: Texts = "mmceleba") -> Splits[Photo]:
    """Read a data set that has identities and captions.

    Args:
        path: Its folder, or its table.
        layout: Which kind it is.
        texts: Chooses among the captions that were published for CelebA.

    Raises:
        DataError: It is missing or malformed.
    """
    return read_celeba(path, texts) if layout == "celeba" else {"table": read_own, "cub": read_cub}[layout](path)
