"""The one image decoder: any supported file, PIL image, array or tensor becomes an upright RGB array."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from captionface.console import closing_note
from captionface.errors import ImageError
from captionface.io.encoded import UNNAMED, Encoded, encoded, file_name, read_bounded
from captionface.io.files import sha256
from captionface.io.folders import RAW_SUFFIXES, Listing, list_files


class Tensor(Protocol):
    """A PyTorch tensor, as far as it can be described without importing PyTorch."""

    def detach(self) -> Any:
        """Return the values without their gradient."""


ImageInput = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Encoded | Image.Image | np.ndarray | Tensor
)
Images = ImageInput | Iterable[ImageInput]

MAX_PIXELS = 200_000_000
# The networks pad a short side to 32 pixels or more, so a thin strip costs far more than its own pixels.
MAX_ASPECT, PADDED_SIDE = 1000, 32
MAX_NAME = 4096  # characters; a longer text is no path, and is shortened in errors
STRIP = 250_000  # pixels
# Decoders that a photo needs. Pillow's others include one that starts Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")
JPEG_END = b"\xff\xd9"
JPEG_PADDING = bytes(range(0, 256, 17))[:-1]  # varied, and with a zero first so that it completes no marker
RAW_CAUSE = "a camera's RAW file, which is not read; export it as JPEG or TIFF"

register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow refuses twice its limit, which by default is just under ours
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
# Odd metadata and large sizes are no reason to bother the user. A filter for one call would not be safe in threads.
warnings.filterwarnings("ignore", module=r"PIL\.")


class Reduced(NamedTuple):
    """A photo that may have been decoded below its own size.

    Attributes:
        pixels: Upright uint8 RGB.
        scale: Their size over the photo's.
        size: The upright photo's own width and height.
    """

    pixels: np.ndarray
    scale: float
    size: tuple[int, int]


def name_of(image: ImageInput) -> str:
    """Return what results and errors call an input: its path if it has one, or else "<array>" or "<image>"."""
    if isinstance(image, str | os.PathLike):
        return name if len(name := os.fspath(image)) <= MAX_NAME else f"{name[:40]}..."
    if isinstance(image, Encoded):
        return image.name
    if isinstance(image, Image.Image):
        return os.fsdecode(getattr(image, "filename", "")) or UNNAMED
    return "<array>" if _is_array(image) else file_name(image)


def rereadable(image: ImageInput) -> ImageInput:
    """Return the input in a form that can be decoded more than once. Raises ImageError if it cannot be read."""
    return encoded(image) or image


def file_digest(image: ImageInput) -> bytes | None:
    """Return the SHA-256 of a regular file or an `Encoded` one. None for anything else, or if it cannot be read."""
    if isinstance(image, Encoded):
        return hashlib.sha256(image.content).digest()
    with suppress(OSError, ValueError):
        if isinstance(image, str | os.PathLike) and (path := Path(image)).is_file():
            return bytes.fromhex(sha256(path))
    return None


def is_path(image: object) -> bool:
    """Whether the input is a file's or a folder's path."""
    return isinstance(image, str | os.PathLike)


def is_one_image(images: object) -> bool:
    """Whether this is a single input, and not a collection of them or a batch with four axes."""
    if _is_array(images):
        return getattr(images, "ndim", 0) != 4
    single = isinstance(images, str | os.PathLike | bytes | bytearray | memoryview | Image.Image)
    return single or hasattr(images, "read") or not isinstance(images, Iterable)


def each_input(images: Images) -> Iterable[Any]:
    """Return the inputs as a collection, even if there is only one."""
    return [images] if is_one_image(images) else images  # type: ignore[return-value]


def expand(images: Images, also: Collection[str] = ()) -> Iterator[ImageInput]:
    """Replace each folder among the inputs by the photos under it, and note what was skipped there.

    Args:
        images: An input or several.
        also: Further suffixes to take from folders, such as `folders.VIDEO_SUFFIXES`.

    Yields:
        The inputs. A folder without photos stays, so that it is reported like any input that cannot be read.
    """
    for item in each_input(images):
        if is_path(item) and os.path.isdir(item):  # noqa: PTH112 (Path("") is a folder)
            listing = list_photos(Path(item), also)
            if listing.skipped:
                closing_note(f"{os.fspath(item)}: {listing.summary()}")
            yield from listing.files or [item]
        else:
            yield item


def list_photos(folder: Path, also: Collection[str] = ()) -> Listing:
    """Find the photos under a folder, and any files with the suffixes in `also`. Nothing is printed."""
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in (*FORMATS, "MPO")}
    return list_files(folder, (suffixes - RAW_SUFFIXES).union(also))


def photos_under(folder: Path, also: Collection[str] = ()) -> list[Path]:
    """Return the files of `list_photos`, for a data set's folder, in which other files are expected."""
    return list_photos(folder, also).files


def load_image(image: ImageInput, limit: int = MAX_PIXELS) -> np.ndarray:
    """Decode an image, and turn it as its EXIF orientation says. The content decides the format.

    Args:
        image: Any single input.
        limit: The most pixels that it may have.

    Returns:
        uint8 RGB [height, width, 3].

    Raises:
        ImageError: It cannot be read, or is past a limit.
    """
    return load_reduced(image, lambda *_: 1.0, limit).pixels


def load_reduced(image: ImageInput, scale_for: Callable[[int, int], float], limit: int = MAX_PIXELS) -> Reduced:
    """Do as `load_image`, but decode a JPEG file at a half, a quarter or an eighth of its size if that is enough.

    Args:
        image, limit: As `load_image` takes them.
        scale_for: Returns the least scale that is wanted for a width and a height.

    Returns:
        The pixels and their scale. Other formats come whole: an embedded preview is never taken for the photo.
    """
    with opened(image := rereadable(image), limit) as picture:
        (width, height), own = picture.size, picture is not image
        if own and picture.format in ("JPEG", "MPO"):
            wanted = min(1, scale_for(width, height))
            picture = _decoded_jpeg(picture, image, (max(1, int(wanted * width)), max(1, int(wanted * height))))
        drafted = picture.size
        pixels = _upright_rgb(picture, own)
    size = (width, height) if pixels.shape[1::-1] == drafted else (height, width)
    return Reduced(pixels, 1 / round(max(width, height) / max(drafted)), size)


def colour_profile(image: ImageInput) -> bytes | None:
    """Return the image's ICC profile, if it has one for RGB values."""
    with opened(image) as picture:
        profile = picture.info.get("icc_profile")
    return profile if profile and profile[16:20] == b"RGB " else None


@contextmanager
def opened(image: ImageInput, limit: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """Open an image without decoding it, to read its size or metadata.

    Args:
        image, limit: As `load_image` takes them.

    Yields:
        The picture, not yet upright. It is closed afterwards, unless it is the caller's own.

    Raises:
        ImageError: It is past a limit, or cannot be read. A decoder's error inside the block becomes one too.
    """
    name = name_of(image := rereadable(image))
    too_large = f"{name}: larger than {limit // 10**6} megapixels"
    try:
        picture = _open(image)
        try:
            if picture.width * picture.height > limit:
                raise ImageError(too_large)
            if cause := _why_no_photo(picture):
                raise ImageError(f"{name}: {cause}")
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
        size = len(image.content) if isinstance(image, Encoded) else Path(name).stat().st_size
        cause = RAW_CAUSE if Path(name).suffix.lower() in RAW_SUFFIXES else "not an image in a supported format"
        raise ImageError(f"{name}: {cause if size else 'the file is empty'}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own
        cause = getattr(error, "strerror", None) or f"damaged image ({' '.join(str(error).split())})"
        raise ImageError(f"{name}: {cause}") from error


def _is_array(image: object) -> bool:
    return isinstance(image, np.ndarray) or (hasattr(image, "detach") and hasattr(image, "ndim"))


def _open(image: Any) -> Image.Image:
    if isinstance(image, Image.Image):
        return image
    if isinstance(image, Encoded) or is_path(image):
        return Image.open(io.BytesIO(image.content) if isinstance(image, Encoded) else image, formats=FORMATS)
    if not _is_array(image):
        kind = type(image).__name__
        raise ImageError(
            f"{UNNAMED}: expected a path, bytes, an open file, a PIL image, an array or a tensor, got {kind}"
        )
    array = image if isinstance(image, np.ndarray) else _array_of(image)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ImageError(f"<array>: expected uint8 RGB of shape (height, width, 3), got {array.dtype} {array.shape}")
    return Image.fromarray(array)


def _array_of(tensor: Any) -> np.ndarray:
    """Convert a tensor as torchvision makes it: channels first, and uint8 or floats from 0 to 1."""
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point():
        values = (255 * tensor.float().numpy()).round()
        if not ((values >= 0) & (values <= 255)).all():
            raise ImageError("<array>: a tensor of floats must lie between 0 and 1; undo its normalisation")
        array = values.astype(np.uint8)
    else:
        array = tensor.numpy()
    if array.ndim == 3 and len(array) in (1, 3, 4):
        return array[0] if len(array) == 1 else array.transpose(1, 2, 0)
    return array


def _why_no_photo(picture: Image.Image) -> str | None:
    short, long = sorted(picture.size)
    if not short:
        return "has no pixels"
    if long > MAX_ASPECT * max(short, PADDED_SIDE):
        return f"{picture.width:,}×{picture.height:,} is more than {MAX_ASPECT:,} times as long as it is wide"
    # Many RAW formats are TIFF files whose first image is a small preview, and is marked as reduced.
    reduced = picture.format == "TIFF" and picture.getexif().get(ExifTags.Base.NewSubfileType) == 1
    return RAW_CAUSE if reduced else None


def _decoded_jpeg(picture: Image.Image, source: Any, least_size: tuple[int, int]) -> Image.Image:
    """Decode a JPEG, even if it lacks its end marker. One that lacks pixels too raises OSError."""

    def decoded(jpeg: Image.Image) -> Image.Image:
        jpeg.draft(None, least_size)
        jpeg.load()
        return jpeg

    try:
        return decoded(picture)
    except OSError as error:
        if "truncated" not in str(error):
            raise
        with io.BytesIO(source.content) if isinstance(source, Encoded) else Path(source).open("rb") as file:
            content = read_bounded(file, name_of(source))

        def ended(ending: bytes) -> Image.Image:
            return Image.open(io.BytesIO(content + ending), formats=["JPEG"])

        # The decoder reads a few bytes ahead, which padding supplies. An end marker would make it invent missing rows.
        if not picture.info.get("progressive"):
            return decoded(ended(JPEG_PADDING))
        # A progressive file needs the marker. If its last scan is whole, padding before the marker changes nothing.
        if ended(JPEG_END).tobytes() != ended(JPEG_PADDING + JPEG_END).tobytes():
            raise
        return decoded(ended(JPEG_END))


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
