"""Expected errors. Each message is one line that names the input and the cause."""

from collections.abc import Callable


class CaptionFaceError(Exception):
    """Base of every error that is the input's or the setup's fault and not a bug."""


class UsageError(CaptionFaceError, ValueError):
    """An argument, option or config value cannot be used."""


class ImageError(CaptionFaceError):
    """An image cannot be read.

    Attributes:
        index: In a call that takes several inputs, the position of the one that failed.
    """

    index: int | None = None


class NoFaceError(ImageError):
    """An image shows no face."""


class DataError(CaptionFaceError):
    """A data set, pair list, labels file or .npz is missing or malformed."""


class WeightsError(CaptionFaceError):
    """A model file is missing, damaged or made for something else."""


class GalleryError(CaptionFaceError):
    """A gallery is missing, damaged, made with other weights, or cannot be written."""


class DescriptionError(CaptionFaceError):
    """A text to search for states none of the attributes that the model knows."""


OnError = Callable[[CaptionFaceError], object]


def raise_it(error: CaptionFaceError) -> None:
    """The `on_error` that stops at the first bad input."""
    raise error
