"""Real-World Occluded Faces (Erakin et al., 2021): web crops of people bare-faced, in sunglasses and in masks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from captionface.console import note
from captionface.errors import DataError
from captionface.io.images import FORMATS, photos_under

HOW_TO_GET = "Download it from https://github.com/ekremerakin/RealWorldOccludedFaces"
SUFFIXES = {"neutral": "", "sunglasses": "_wearing_sunglasses", "masked": "_wearing_mask"}  # of a person's folder
ENROLLED = "enrolled"
LEAST_ENROLLED_WIDTH, MOST_SMALL_WIDTH = 80, 40  # pixels


@dataclass(frozen=True)
class RofPhoto:
    """One crop, and who its folder says that it shows."""

    path: Path
    identity: str


def read_rof(root: Path) -> dict[str, list[RofPhoto]]:
    """Read ROF, all of which is a test set, into the sets of its protocol.

    Args:
        root: The folder with `neutral/`, `sunglasses/` and `masked/`, each with a folder for each person.

    Returns:
        "enrolled", the neutral photos at least 80 px wide, and the probes: "small", the neutral ones at most 40 px
        wide, "sunglasses" and "masked". A note names the probes' people who are not enrolled, and so only impostors.

    Raises:
        DataError: A folder is missing, a photo is misplaced or unreadable, fewer than two people are enrolled, or a
            kind of probe shows none of them.
    """
    neutral, sunglasses, masked = (list(_photos(root, kind)) for kind in SUFFIXES)
    widths = {photo: _width(photo.path) for photo in neutral}
    enrolled = [photo for photo in neutral if widths[photo] >= LEAST_ENROLLED_WIDTH]
    small = [photo for photo in neutral if widths[photo] <= MOST_SMALL_WIDTH]
    if len(known := {photo.identity for photo in enrolled}) < 2:
        raise DataError(
            f"{root / 'neutral'}: fewer than two people have a photo at least {LEAST_ENROLLED_WIDTH} px wide"
        )
    probes = {"small": small, "sunglasses": sunglasses, "masked": masked}
    for kind, photos in probes.items():
        people = {photo.identity for photo in photos}
        if not people & known:
            wanted = f"neutral photo at most {MOST_SMALL_WIDTH} px wide" if kind == "small" else f"photo in {kind}/"
            raise DataError(f"{root}: no enrolled person has a {wanted}")
        if unknown := sorted(people - known):
            note(f"{root}: not enrolled, so their {kind} photos are only impostors: {', '.join(unknown)}")
    return {ENROLLED: enrolled, **probes}


def _photos(root: Path, kind: str) -> Iterator[RofPhoto]:
    if not (folder := root / kind).is_dir():
        raise DataError(f"{root}: no {kind}/ folder. {HOW_TO_GET}")
    for path in photos_under(folder):
        if path.parent.parent != folder:
            raise DataError(f"{path}: expected {kind}/NAME{SUFFIXES[kind]}/PHOTO, which says who it shows")
        yield RofPhoto(path, path.parent.name.removesuffix(SUFFIXES[kind]))


def _width(path: Path) -> int:
    try:
        with Image.open(path, formats=FORMATS) as picture:
            return picture.width
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DataError(f"{path}: {getattr(error, 'strerror', None) or 'not an image that can be read'}") from error
