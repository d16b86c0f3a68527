"""Write a picture that a command made. It may replace an earlier one of those, and never a photo."""

import os
from collections.abc import Iterable
from pathlib import Path

from PIL import ExifTags, Image

from captionface.errors import ImageError, UsageError
from captionface.io.images import opened
from captionface.io.outputs import Recogniser, check_outputs, writing

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
MAKER = "CaptionFace"  # in the EXIF data, which also tells a reader that this is no original


def is_our_picture(path: Path) -> bool:
    """Whether a file is a picture with the mark that `save_picture` gives it."""
    try:
        with opened(path) as picture:
            return bool(picture.getexif().get(ExifTags.Base.Software) == MAKER)
    except ImageError:
        return False


def check_target(target: Path, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Do `check_targets` for one picture."""
    check_targets([target], inputs)


def check_targets(targets: Iterable[Path], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse, before the work starts, any picture that could not be saved.

    Args:
        targets: The pictures to be written.
        inputs: The files that the command reads, spelt in any way.

    Raises:
        UsageError: A target has an unknown suffix, is an input or someone else's file, or cannot be written.
    """
    targets = list(targets)
    for target in targets:
        if target.suffix.lower() not in SUFFIXES:
            raise UsageError(f"{target}: the name must end in .png, .jpg or .webp")
    check_outputs(targets, is_our_picture, inputs)


def save_picture(picture: Image.Image, target: Path, is_ours: Recogniser = is_our_picture) -> None:
    """Write a private picture that is marked as ours, with its colour profile and no other metadata.

    Args:
        picture: In RGB.
        target: Its suffix decides the format.
        is_ours: Recognises a file that may be replaced.

    Raises:
        ImageError: The picture is too large for the format.
        UsageError: The target is someone else's file.
    """
    exif, profile = Image.Exif(), picture.info.get("icc_profile")
    exif[ExifTags.Base.Software] = MAKER
    kind = Image.registered_extensions()[target.suffix.lower()]  # a link's own file may have any name
    if max(picture.size) > (longest := {"JPEG": 65_500, "WEBP": 16_383}.get(kind, 2**31)):
        raise ImageError(f"{target}: cannot be written, since {kind} ends at {longest:,} pixels a side")
    with writing(target, is_ours) as stage:
        picture.save(stage, kind, exif=exif, icc_profile=profile, quality=95, subsampling=0, compress_level=1)
