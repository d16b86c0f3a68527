"""Where the trained files are: inside the package, unless the user's folder holds one of the same name."""

from __future__ import annotations

import os
from pathlib import Path

from captionface.errors import WeightsError

SHIPPED = Path(__file__).parents[1] / "weights"
MODELS = (
    "appearance",
    "attributes",
    "branch",
    "captionface",
    "deblur",
    "detector",
    "expression",
    "gptface",
    "keypoints",
    "masks",
    "periocular-age",
    "periocular-gender",
    "refiner",
)
NAMES = (*(f"{model}.safetensors" for model in MODELS), "thresholds.json")

Folder = str | os.PathLike[str] | None


def holds_trained(folder: str | os.PathLike[str]) -> bool:
    return any(Path(folder, known).is_file() for known in NAMES)


def trained_file(name: str, folder: Folder, shipped: Path = SHIPPED) -> Path:
    if folder is None:
        return shipped / name
    if not holds_trained(folder):
        raise WeightsError(f"{folder}: holds none of {', '.join(NAMES)}")
    return Path(folder, name) if Path(folder, name).is_file() else shipped / name
