"""Find a base model's file: in `CAPTIONFACE_MODELS`, in the hub's cache, or on the hub."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from captionface.errors import WeightsError
from captionface.io.files import sha256
from captionface.runtime.weights import Weights

REFUSALS = {
    401: "the hub has no such repository, or it needs a valid HF_TOKEN",
    403: "the hub, or a proxy, denies access",
    404: "the hub has no such file",
    429: "too many requests to the hub, so wait some minutes or set HF_TOKEN",
}


def locate(weights: Weights, name: str | None = None) -> Path:
    """Find one of a base model's files, downloading it if need be.

    Args:
        weights: The model's record.
        name: One of its files. By default the one with the parameters.

    Returns:
        A path whose content has the pinned hash.

    Raises:
        WeightsError: If the file cannot be had, or has another hash.
    """
    name = name or weights.main_file
    folder = os.environ.get("CAPTIONFACE_MODELS")
    if folder and (path := Path(folder, weights.folder, name).expanduser()).is_file():
        if sha256(path) != weights.files[name]:
            raise WeightsError(f"{path}: damaged or another version; get it again from {_address(weights, name)}")
        return path
    return _pinned(weights, name, folder)


def cached_first[Loaded](load: Callable[[], Loaded]) -> Loaded:
    """Run another library's loader offline, and online only if that fails, so that a cached model needs no request."""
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
    # Seconds. A wait of weeks overflows the HTTP client's selector.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def from_hub(repo: str, name: str, advice: str) -> Path:
    """Find a file for which no hash is pinned. Once it is in the hub's cache, the hub is not asked again.

    Args:
        repo: The repository on the hub.
        name: The file's path in it.
        advice: What the user can do if the download fails.

    Returns:
        The file in the hub's cache.

    Raises:
        WeightsError: If it cannot be downloaded.
    """
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repo, name)
    return Path(cached) if isinstance(cached, str) else _download(repo, name, f"{repo}/{name}", advice)


def hub_failure(error: BaseException | None) -> str | None:
    """Say why a download failed, if the error or one of its causes is an answer of the hub or its offline mode."""
    from huggingface_hub import constants, errors

    while error is not None:
        if isinstance(error, errors.HfHubHTTPError):
            status = error.response.status_code
            return f"HTTP {status}: {REFUSALS.get(status, 'the hub refused, or is down')}"
        if isinstance(error, errors.OfflineModeIsEnabled | errors.LocalEntryNotFoundError) and constants.HF_HUB_OFFLINE:
            return "HF_HUB_OFFLINE is set, and the hub's cache lacks it"
        error = error.__cause__
    return None


def _download(repo: str, name: str, shown: str, advice: str, revision: str = "main", again: bool = False) -> Path:
    from huggingface_hub import hf_hub_download

    _silence_hub()
    try:
        return Path(hf_hub_download(repo, name, revision=revision, force_download=again))
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        cause = hub_failure(error) or getattr(error, "strerror", None) or "the hub cannot be reached"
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
