"""GPTFace: a caption for a face."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from captionface.registry import TaskRecord

if TYPE_CHECKING:
    from gptface.decoding import Decoding
    from gptface.predictor import Caption, GPTFace

__all__ = ["Caption", "Decoding", "GPTFace"]

TASK = TaskRecord(
    name="gptface",
    trainer="gptface.train:GPTFaceTask",
    config="gptface.config:GPTFaceConfig",
    commands=("gptface.command:captions",),
    systems={"constant": "Constant caption", "gptface": "GPTFace"},
)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for the image libraries.
    if name in __all__:
        return getattr(import_module("gptface.predictor"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
