"""Text-guided face recognition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from captionface.errors import (
    CaptionFaceError,
    DataError,
    DescriptionError,
    GalleryError,
    ImageError,
    NoFaceError,
    UsageError,
    WeightsError,
)

if TYPE_CHECKING:
    from captionface.detection import DetectedFace
    from captionface.fusion.embeddings import Embeddings
    from captionface.gallery import Gallery, Query
    from captionface.pipeline import CaptionFace, Verdict
    from captionface.tasks.analysis import Analysis

__version__ = "0.1.0"
__all__ = [
    "Analysis",
    "CaptionFace",
    "CaptionFaceError",
    "DataError",
    "DescriptionError",
    "DetectedFace",
    "Embeddings",
    "Gallery",
    "GalleryError",
    "ImageError",
    "NoFaceError",
    "Query",
    "UsageError",
    "Verdict",
    "WeightsError",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for the image libraries.
    if name in __all__:
        return getattr(
            import_module("captionface.gallery" if name in ("Gallery", "Query") else "captionface.pipeline"), name
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
