"""Find a base model's file: in `CAPTIONFACE_MODELS`, in the hub's cache, or on the hub."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from captionface.errors import WeightsError
from captionface.io.files import sha256
from captionface.runtime.weights import Weights

Loaded = TypeVar("Loaded")


def locate(weights: Weights, name: str | None = None) -> Path:
    """The path of one of the record's files (by default its parameters), checked against the pinned hash."""
    name = name or weights.main_file
    folder = os.environ.get("CAPTIONFACE_MODELS")
    if folder and (path := Path(folder, weights.folder, name).expanduser()).is_file():
        if sha256(path) != weights.files[name]:
            raise WeightsError(f"{path}: damaged or another version; get it again from {_address(weights, name)}")
        return path
    return _pinned(weights, name, folder)


def cached_first(load: Callable[[], Loaded]) -> Loaded:
    """Run another library's loader without the hub, and with it only if that fails. They would ask it each time."""
    from huggingface_hub import constants

    _silence_hub()
    offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        with suppress(Exception):
            return load()
    finally:
        constants.HF_HUB_OFFLINE = offline
    return load()


def _silence_hub() -> None:
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # its environment variable is read on import, which may be long past


def from_hub(repo: str, name: str, advice: str) -> Path:
    """A file for which no hash is pinned. Once it is in the hub's cache, the hub is not asked again."""
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repo, name)
    return Path(cached) if isinstance(cached, str) else _download(repo, name, f"{repo}/{name}", advice)


def _download(repo: str, name: str, shown: str, advice: str, revision: str = "main", again: bool = False) -> Path:
    from huggingface_hub import hf_hub_download

    _silence_hub()
    try:
        return Path(hf_hub_download(repo, name, revision=revision, force_download=again))
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        cause = getattr(error, "strerror", None) or "the hub cannot be reached, or refused"
        raise WeightsError(f"{shown}: could not be downloaded ({cause}); {advice}") from error


def _pinned(weights: Weights, name: str, folder: str | None) -> Path:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(weights.repo, name, revision=weights.revision)
    if isinstance(cached, str) and sha256(Path(cached)) == weights.files[name]:
        return Path(cached)
    place = (
        f"put it at {Path(folder, weights.folder, name)}"
        if folder
        else f"put it at DIR/{Path(weights.folder, name)} and set CAPTIONFACE_MODELS=DIR"
    )
    advice = f"get it from {_address(weights, name)}, {place}"
    path = _download(weights.repo, name, name, advice, weights.revision, again=isinstance(cached, str))
    if sha256(path) != weights.files[name]:
        raise WeightsError(f"{name}: the download does not have the pinned SHA-256; {advice}")
    return path


def _address(weights: Weights, name: str) -> str:
    return f"https://huggingface.co/{weights.repo}/resolve/{weights.revision}/{name}"
