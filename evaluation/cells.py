"""Read the result files, and write their figures as a table's cells."""

import json
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "evaluation" / "results"

Record = dict[str, Any]
Rows = list[list[str]]


def read(*names: str) -> list[Record]:
    lines = (line for name in names for line in (RESULTS / f"{name}.jsonl").read_text("utf-8").splitlines()[1:])
    return list(map(json.loads, lines))


def percent(value: float, digits: int = 1) -> str:
    return f"{100 * value:.{digits}f}"


def span(figure: float, low: float, high: float, *, digits: int = 1) -> str:
    return f"{percent(figure, digits)} ({percent(low, digits)}–{percent(high, digits)})"


def tar(record: Record, far: float, digits: int = 1) -> str:
    (point,) = (point for point in record["tar_at_far"] if point["far"] == far)
    return percent(point["tar"], digits) + ("" if point["supported"] else " †")


def tar_with_interval(record: Record) -> str:
    return f"{tar(record, 1e-4)} ({'–'.join(map(percent, record['interval_at_1e-4']))})"
