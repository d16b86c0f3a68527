"""Read the result files.

The first line of one is its header: the `command`, and the hashes of the shipped `weights` that it holds for. A result
that was not made again when those changed also has `release`, the one whose code and weights it was measured with.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cells import ROOT, Record

from captionface.io.files import sha256

RESULTS = ROOT / "evaluation" / "results"

_watchers: list[dict[str, str | None]] = []


class NotMeasuredError(Exception):
    """A result has no file. The argument is its name."""


def path_of(name: str) -> Path:
    return RESULTS / f"{name}.jsonl"


def shipped_weights() -> dict[str, str]:
    """The hash of each shipped file, by its name without the ending."""
    files = sorted(ROOT.glob("*face/weights/*"))
    return {file.stem: sha256(file)[:16] for file in files if file.suffix in (".safetensors", ".json")}


def header(name: str) -> Record:
    """A result's header. Raises NotMeasuredError if it has no file."""
    return _lines(name)[0]


def is_current(name: str) -> bool:
    """Whether the result exists, and is not marked as an earlier release's."""
    return path_of(name).exists() and "release" not in header(name)


def read(name: str) -> list[Record]:
    """A result's records. Raises NotMeasuredError if it has no file."""
    first, *records = _lines(name)
    for seen in _watchers:
        seen[name] = first.get("release")
    return records


def read_current(name: str) -> list[Record]:
    """A result's records, or none unless it is current."""
    return read(name) if is_current(name) else []


def read_beside(other: str, *names: str) -> list[Record]:
    """The records of the first of these results that is from the same release as `other`, or none."""
    release = header(other).get("release")
    return next((read(name) for name in names if path_of(name).exists() and header(name).get("release") == release), [])


@contextmanager
def watched() -> Iterator[dict[str, str | None]]:
    """Collect the results that are read in the block, each with its earlier release, or None if it is current."""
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
