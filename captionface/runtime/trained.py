"""Where the trained files are: inside the package, unless the user's folder holds one of the same name."""

from __future__ import annotations

import os
from pathlib import Path

from captionface.errors import WeightsError
from captionface.registry import weights_names

SHIPPED = Path(__file__).parents[1] / "weights"

Folder = str | os.PathLike[str] | None


def _replaceable() -> list[str]:
    return [*(f"{stem}.safetensors" for stem in weights_names()), "thresholds.json"]


def holds_trained(folder: str | os.PathLike[str]) -> bool:
    """Return whether the folder holds any file that replaces a shipped one."""
    return any(Path(folder, known).is_file() for known in _replaceable())


def trained_file(name: str, folder: Folder, shipped: Path = SHIPPED) -> Path:
    """Choose between the user's copy of a trained file and the shipped one.

    Args:
        name: Such as "captionface.safetensors".
        folder: The user's weights, if any.
        shipped: The package's weights.

    Returns:
        The file in `folder` if it is there, or else the shipped one.

    Raises:
        WeightsError: If `folder` holds no trained file at all.
    """
    if folder is None:
        return shipped / name
    if not holds_trained(folder):
        raise WeightsError(f"{folder}: holds none of {', '.join(_replaceable())}")
    return Path(folder, name) if Path(folder, name).is_file() else shipped / name
