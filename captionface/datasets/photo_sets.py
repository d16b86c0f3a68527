"""The data sets that have identities and captions, behind one reader."""

from pathlib import Path
from typing import Literal

from captionface.datasets.celeba import LABELS, Texts, read_celeba
from captionface.datasets.cub import read_cub
from captionface.datasets.custom import read_own
from captionface.datasets.person_folders import read_person_folders
from captionface.datasets.photos import Photo
from captionface.datasets.splits import Splits
from captionface.errors import DataError

PhotoLayout = Literal["auto", "celeba", "table", "folders", "cub"]

CELEBA_ENTRIES = (*LABELS, "img_align_celeba", "Img/img_align_celeba", "CelebA-HQ-img", f"Anno/{LABELS[0]}")


def layout_of(path: Path) -> PhotoLayout:
    """Tell a data set's kind by the names in it. Raises DataError if there is nothing at the path."""
    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    if not path.is_dir():
        return "table"
    if any((path / name).exists() for name in CELEBA_ENTRIES):
        return "celeba"
    return "cub" if (path / "image_class_labels.txt").exists() else "folders"


def read_photos(path: Path, layout: PhotoLayout = "celeba", texts: Texts = "mmceleba") -> Splits[Photo]:
    """Read a data set that has identities and captions.

    Args:
        path: Its folder, or its table.
        layout: Which kind it is, or "auto" for `layout_of` to tell.
        texts: Chooses among the captions that were published for CelebA.

    Raises:
        DataError: It is missing or malformed.
    """
    layout = layout_of(path) if layout == "auto" else layout
    readers = {"table": read_own, "folders": read_person_folders, "cub": read_cub}
    return read_celeba(path, texts) if layout == "celeba" else readers[layout](path)
