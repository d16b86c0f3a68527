"""Expected errors. Each message is one line that names the input and the cause."""


class CaptionFaceError(Exception):
    """Base of every error that is the input's or the setup's fault and not a bug."""


class UsageError(CaptionFaceError, ValueError):
    """An argument, option or config value cannot be used."""


class ImageError(CaptionFaceError):
    """An image cannot be read."""


class NoFaceError(ImageError):
    """An image shows no face."""


class DataError(CaptionFaceError):
    """A data set, pair list or captions file is missing or malformed."""


class WeightsError(CaptionFaceError):
    """A model file is missing, damaged or made for something else."""
