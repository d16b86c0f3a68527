"""Where the trained files are: inside the package, unless the user has one of their own."""

import os
from pathlib import Path

from captionface.errors import WeightsError
from captionface.registry import weights_names
from captionface.runtime import checkpoint

SHIPPED = Path(__file__).parents[1] / "weights"
BEST, THRESHOLDS = "best.safetensors", "thresholds.json"
CALIBRATED = ("captionface.safetensors", "branch.safetensors")  # the files that thresholds are made for

Folder = str | os.PathLike[str] | None  # a folder of trained files, a run's folder, or one weights file


def _replaceable() -> list[str]:
    return [*(f"{stem}.safetensors" for stem in weights_names()), THRESHOLDS]


def own_files(weights: str | os.PathLike[str]) -> dict[str, Path]:
    """Find the user's files, by the names of the shipped ones that they replace.

    Args:
        weights: A folder of files with those names, a run's folder, or a weights file of any name. A fusion or a
            branch brings the thresholds that lie beside it, and a run's best weights bring all that the run holds.

    Raises:
        WeightsError: The file, or the run's best weights, is damaged or replaces nothing.
    """
    path = Path(weights)
    if path.is_file():
        name, thresholds = _replaced_by(path), path.with_name(THRESHOLDS)
        if path.name == BEST:
            return own_files(path.parent) | {name: path}
        return {name: path} | ({THRESHOLDS: thresholds} if name in CALIBRATED and thresholds.is_file() else {})
    best = {_replaced_by(path / BEST): path / BEST} if (path / BEST).is_file() else {}
    return best | {name: path / name for name in _replaceable() if (path / name).is_file()}


def _replaced_by(file: Path) -> str:
    stem, settings = checkpoint.read_header(file)
    if stem == "appearance" and settings["shape"]["region"] != "face":  # one kind of network has three files
        stem = f"periocular-{settings['shape']['traits'][0]}"
    if stem not in weights_names():
        raise WeightsError(f"{file}: holds {stem} weights, which replace none of {', '.join(weights_names())}")
    return f"{stem}.safetensors"


def trained_file(name: str, folder: Folder, shipped: Path = SHIPPED) -> Path:
    """Choose between the user's copy of a trained file and the shipped one.

    Args:
        name: Such as "captionface.safetensors".
        folder: The user's weights, if any, as `own_files` takes them.
        shipped: The package's weights.

    Returns:
        The user's file if they have one, or else the shipped one.

    Raises:
        WeightsError: If `folder` holds no trained file at all, or a damaged one.
    """
    if folder is None:
        return shipped / name
    if not (own := own_files(folder)):
        if not Path(folder).exists():
            raise WeightsError(f"{folder}: no such file or folder")
        raise WeightsError(f"{folder}: holds none of {', '.join([BEST, *_replaceable()])}")
    return own.get(name, shipped / name)
