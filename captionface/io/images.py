"""The one image decoder: any supported file, PIL image or array becomes an upright RGB array."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from captionface.errors import ImageError
from captionface.io.files import sha256

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray
Images = ImageInput | Iterable[ImageInput]

MAX_PIXELS = 200_000_000
STRIP = 250_000  # pixels
# Decoders that a photo needs. Pillow's others include one that starts Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")

register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow refuses twice its limit, which by default is just under ours
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
# Odd metadata and large sizes are no reason to bother the user. A filter for one call would not be safe in threads.
warnings.filterwarnings("ignore", module=r"PIL\.")


class Reduced(NamedTuple):
    pixels: np.ndarray
    scale: float
    size: tuple[int, int]  # the upright photo's own width and height


def name_of(image: ImageInput) -> str:
    """What results and errors call this input."""
    if isinstance(image, np.ndarray):
        return "<array>"
    if isinstance(image, Image.Image):
        return os.fsdecode(getattr(image, "filename", "")) or "<image>"
    return os.fspath(image)


def file_digest(image: ImageInput) -> bytes | None:
    """The SHA-256 of a photo's file. None if it is not a plain file, or cannot be read."""
    with suppress(OSError, ValueError):
        if isinstance(image, str | os.PathLike) and (path := Path(image)).is_file():
            return bytes.fromhex(sha256(path))
    return None


def is_path(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def is_one_image(images: object) -> bool:
    return isinstance(images, str | os.PathLike | Image.Image | np.ndarray)


def load_image(image: ImageInput, limit: int = MAX_PIXELS) -> np.ndarray:
    """uint8 RGB [height, width, 3], turned as its EXIF orientation says. The content decides the format."""
    return _read(image, name_of(image), limit).pixels


def load_reduced(image: ImageInput, scale_for: Callable[[int, int], float]) -> Reduced:
    """The photo at the scale that is wanted for its width and height, or a larger one if that is quicker to decode."""
    return _read(image, name_of(image), scale_for=scale_for)


def _read(
    image: ImageInput | io.BytesIO,
    name: str,
    limit: int = MAX_PIXELS,
    scale_for: Callable[[int, int], float] | None = None,
) -> Reduced:
    with _opened(image, name, limit) as picture:
        width, height = picture.size
        if scale_for and picture is not image and (wanted := scale_for(width, height)) < 1:
            picture.draft(None, (max(1, int(wanted * width)), max(1, int(wanted * height))))
        drafted = picture.size
        pixels = _upright_rgb(picture, own=picture is not image)
    size = (width, height) if pixels.shape[1::-1] == drafted else (height, width)
    return Reduced(pixels, 1 / round(max(width, height) / max(drafted)), size)


def decode(name: str, content: bytes) -> Image.Image:
    """A file's content as an upright RGB image, which results and errors call `name`."""
    decoded = Image.fromarray(_read(io.BytesIO(content), name).pixels)
    decoded.filename = name  # type: ignore[attr-defined]
    return decoded


def colour_profile(image: ImageInput) -> bytes | None:
    """The image's ICC profile, if it has one for RGB values."""
    with _opened(image, name_of(image)) as picture:
        profile = picture.info.get("icc_profile")
    return profile if profile and profile[16:20] == b"RGB " else None


def opened(path: Path) -> Any:
    """Open a picture without decoding it."""
    return _opened(path, str(path))


@contextmanager
def _opened(image: ImageInput | io.BytesIO, name: str, limit: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """Whatever goes wrong in decoding it, inside the block too, becomes an ImageError."""
    too_large = f"{name}: larger than {limit // 10**6} megapixels"
    try:
        picture = _open(image)
        try:
            if picture.width * picture.height > limit:
                raise ImageError(too_large)
            if not picture.width * picture.height:
                raise ImageError(f"{name}: has no pixels")
            yield picture
        finally:
            if picture is not image:
                picture.close()
    except Image.DecompressionBombError:
        raise ImageError(too_large) from None
    except MemoryError:
        raise ImageError(f"{name}: too large for the memory that is free") from None
    except IsADirectoryError:
        raise ImageError(f"{name}: a folder, where a photo or a folder with photos is needed") from None
    except UnidentifiedImageError:
        size = image.getbuffer().nbytes if isinstance(image, io.BytesIO) else Path(name).stat().st_size
        cause = "not an image in a supported format" if size else "the file is empty"
        raise ImageError(f"{name}: {cause}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own
        cause = getattr(error, "strerror", None) or f"damaged image ({' '.join(str(error).split())})"
        raise ImageError(f"{name}: {cause}") from error


def _open(image: ImageInput | io.BytesIO) -> Image.Image:
    if isinstance(image, Image.Image):
        return image
    if not isinstance(image, np.ndarray):
        return Image.open(image, formats=FORMATS)
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)):
        raise ImageError(f"<array>: expected uint8 RGB of shape (height, width, 3), got {image.dtype} {image.shape}")
    return Image.fromarray(image)


def _upright_rgb(picture: Image.Image, own: bool) -> np.ndarray:
    picture = ImageOps.exif_transpose(picture, in_place=own) or picture
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these to 255; cameras fill 10 to 16 of the bits
        values = np.asarray(picture, np.float32).clip(0)
        white = 2 ** np.ceil(np.log2(max(float(values.max()), 1.0)))
        picture = Image.fromarray((values * (256 / white)).clip(0, 255).astype(np.uint8))
    elif picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    # In strips, since Pillow makes two whole copies on the way to an array.
    pixels, rows = np.empty((picture.height, picture.width, 3), np.uint8), max(1, STRIP // picture.width)
    for top in range(0, picture.height, rows):
        strip = picture.crop((0, top, picture.width, min(picture.height, top + rows)))
        pixels[top : top + rows] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return pixels


def expand(images: Images) -> Iterator[ImageInput]:
    """The inputs, with each folder replaced by the photos under it in name order. Hidden files are left out.

    A folder without photos stays, so that it is reported like any other input that cannot be read.
    """
    items: Iterable[Any] = [images] if is_one_image(images) else images  # type: ignore[assignment]
    for item in items:
        if isinstance(item, str | os.PathLike) and os.path.isdir(item):  # noqa: PTH112 (Path("") is a folder)
            photos: list[Any] = photos_under(Path(item))
            yield from photos or [item]
        else:
            yield item


def photos_under(folder: Path) -> list[Path]:
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in (*FORMATS, "MPO")}
    found: list[str] = []
    # A folder that cannot be listed stays, so that it is reported and not passed over.
    for parent, folders, files in os.walk(folder, onerror=lambda error: found.append(error.filename)):
        folders[:] = [name for name in folders if not name.startswith(".")]
        named = (name for name in files if not name.startswith(".") and name[name.rfind(".") :].lower() in suffixes)
        found.extend(f"{parent}{os.sep}{name}" for name in named)
    return [Path(path) for path in sorted(found, key=lambda path: path.split(os.sep))] if folder.is_dir() else []  # noqa: PTH206
