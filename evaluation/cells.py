"""Write figures as a table's cells."""

from pathlib import Path
from typing import Any

from captionface.benchmarks.verification import rate_name
from captionface.registry import system_names

ROOT = Path(__file__).parents[1]

Record = dict[str, Any]
Rows = list[list[str]]

NAMES = system_names() | {
    "encoder": "Published SFace",
    "linear": "Linear fusion, given caption",
    "control": "No-text control",
}
NAMES |= {"covered": "Trained on more covered faces", "appearance": "The same, with `appearance`"}
NAMES |= {"periocular-age": "The same, with `periocular-age`"}


def percent(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{100 * value:.{digits}f}"


def span(figure: float, low: float, high: float, *, digits: int = 1) -> str:
    return f"{percent(figure, digits)} ({percent(low, digits)}–{percent(high, digits)})"


def tar(record: Record, far: float, digits: int = 1) -> str:
    (point,) = (point for point in record["tar_at_far"] if point["far"] == far)
    return percent(point["tar"], digits) + ("" if point["supported"] else " †")


def tar_with_interval(record: Record, far: float = 1e-4) -> str:
    return f"{tar(record, far)} ({'–'.join(map(percent, record[f'interval_at_{rate_name(far)}']))})"


def gain(record: Record) -> str:
    """The interval of a difference. A system has none from itself."""
    ends = record.get("gain", ())
    return " to ".join(f"{100 * end:+.1f}" for end in ends).replace("-", "−") if any(ends) else "–"
