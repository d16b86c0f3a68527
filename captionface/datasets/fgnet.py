"""FG-NET: scans of prints that show 82 people at ages from 0 to 69."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from captionface.errors import DataError
from captionface.io.images import photos_under

HOW_TO_GET = "Download it from https://yanweifu.github.io/FG_NET_data/"
NAME = re.compile(r"(\d{3})A(\d{2})[a-z]?", re.IGNORECASE | re.ASCII)  # a letter tells photos of one age apart


@dataclass(frozen=True)
class AgedPhoto:
    """One photo, with the person and the age in years that its name gives."""

    path: Path
    identity: int
    age: int


def read_fgnet(root: Path) -> list[AgedPhoto]:
    """Read FG-NET, all of which is a test set.

    Args:
        root: The folder with `images/`, or that folder itself. `082A31.JPG` is person 82 at the age of 31.

    Returns:
        Every photo, in name order.

    Raises:
        DataError: There is no photo, one has another kind of name or a copy, or there are too few to make pairs.
    """
    folder = root / "images" if (root / "images").is_dir() else root
    if not (paths := photos_under(folder)):
        raise DataError(f"{root}: no photos such as images/082A31.JPG. {HOW_TO_GET}")
    photos: dict[str, AgedPhoto] = {}
    for path in paths:
        if not (parts := NAME.fullmatch(path.stem)):
            raise DataError(f"{path}: expected a name such as 082A31.JPG, for person 82 at the age of 31")
        if first := photos.get(path.stem.lower()):
            raise DataError(f"{path}: has the same name as {first.path}")
        photos[path.stem.lower()] = AgedPhoto(path, int(parts[1]), int(parts[2]))
    albums = Counter(photo.identity for photo in photos.values())
    if len(albums) < 2 or max(albums.values()) < 2:
        raise DataError(f"{folder}: needs two people, and a second photo of one of them")
    return list(photos.values())
