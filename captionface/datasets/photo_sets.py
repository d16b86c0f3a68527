"""The data sets that have identities and captions, behind one reader."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from captionface.data.celeba import Texts, read_celeba
from captionface.data.cub import read_cub
from captionface.data.own import read_own
from captionface.data.photos import Photo
from captionface.data.splits import Splits

Layout = Literal["celeba", "table", "cub"]


def read_photos(path: Path, layout: Layout = "celeba", texts: Texts = "mmceleba") -> Splits[Photo]:
    """`texts` chooses among the captions that were published for CelebA."""
    return read_celeba(path, texts) if layout == "celeba" else {"table": read_own, "cub": read_cub}[layout](path)
