"""Write a picture that a command made. It may replace an earlier one of those, and never a photo."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image

from captionface.errors import ImageError, UsageError
from captionface.io.files import check_writable, staged
from captionface.io.images import software_of

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
MAKER = "CaptionFace"  # in the EXIF data, which also tells a reader that this is no original


def check_target(target: Path, inputs: Container[Path] = ()) -> None:
    """`inputs` are resolved paths."""
    if target.resolve() in inputs:
        raise UsageError(f"{target}: is an input, and would be replaced; choose another name")
    if target.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{target}: the name must end in .png, .jpg or .webp")
    check_writable(target)
    if target.exists() and target.stat().st_size:
        with suppress(ImageError):
            if software_of(target) == MAKER:
                return
        raise UsageError(f"{target}: exists, and was not written by captionface; choose another name, or remove it")


def save_picture(picture: Image.Image, target: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = MAKER
    with staged(target) as stage:
        try:
            profile = picture.info.get("icc_profile")
            picture.save(stage, exif=exif, icc_profile=profile, quality=95, subsampling=0, compress_level=1)
        except ValueError as error:  # WebP ends at 16,383 pixels a side
            raise ImageError(f"{target}: cannot be written ({error})") from error
