"""Read the result files, and tell whether they still hold.

The first line of one is its header: the `command`, the hashes of the shipped `weights` that it was made with, and the
`cpu_minutes` that it took. One that is left from an earlier release also names that `release`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from captionface.io.files import sha256
from evaluation.cells import ROOT, Record

RESULTS = ROOT / "evaluation" / "results"
EARLIER_WEIGHTS = "earlier weights than the shipped ones"

_watchers: list[dict[str, str | None]] = []


class NotMeasuredError(Exception):
    """A result has no file. The argument is its name."""


def path_of(name: str) -> Path:
    """Return where a result is kept."""
    return RESULTS / f"{name}.jsonl"


@cache
def shipped_weights() -> dict[str, str]:
    """Return the hash of each shipped file, by its name without the ending."""
    files = sorted(ROOT.glob("*face/weights/*"))
    return {file.stem: sha256(file)[:16] for file in files if file.suffix in (".safetensors", ".json")}


def header(name: str) -> Record:
    """Return a result's header. Raises NotMeasuredError if it has no file."""
    return _lines(name)[0]


def changed_weights(name: str) -> list[str]:
    """Return the files that a result was made with, and that are no longer shipped as they were."""
    return [file for file, old in header(name).get("weights", {}).items() if shipped_weights().get(file) != old]


def origin(name: str) -> str | None:
    """Return what a result was measured with, or None if that is the shipped weights."""
    if release := header(name).get("release"):
        return f"release {release}'s code and weights"
    return EARLIER_WEIGHTS if changed_weights(name) else None


def is_current(name: str) -> bool:
    """Return whether a result exists, and is of the shipped weights."""
    return path_of(name).exists() and not origin(name)


def read(name: str) -> list[Record]:
    """Return a result's records. Raises NotMeasuredError if it has no file."""
    for seen in _watchers:
        seen[name] = origin(name)
    return _lines(name)[1:]


def read_current(name: str) -> list[Record]:
    """Return a result's records, or none unless it is current."""
    return read(name) if is_current(name) else []


def read_beside(other: str, *names: str) -> list[Record]:
    """Return the records of the first of these results that has the same release and weights as `other`, or none."""
    theirs = header(other)
    for name in (name for name in names if path_of(name).exists()):
        own, weights = header(name), theirs.get("weights", {})
        agree = all(weights.get(file, digest) == digest for file, digest in own.get("weights", {}).items())
        if agree and own.get("release") == theirs.get("release"):
            return read(name)
    return []


@contextmanager
def watched() -> Iterator[dict[str, str | None]]:
    """Collect the results that are read in the block, each with its `origin`."""
    seen: dict[str, str | None] = {}
    _watchers.append(seen)
    try:
        yield seen
    finally:
        _watchers.pop()


def _lines(name: str) -> list[Record]:
    if not path_of(name).exists():
        raise NotMeasuredError(name)
    return list(map(json.loads, path_of(name).read_text("utf-8").splitlines()))
