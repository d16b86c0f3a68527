"""Pick records, and write their metrics as a table's cells."""

from collections.abc import Callable, Iterable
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
    """Write a share in percent, or a dash for None."""
    return "–" if value is None else f"{100 * value:.{digits}f}"


def span(figure: float, low: float, high: float, *, digits: int = 1) -> str:
    """Write a share and its interval in percent."""
    return f"{percent(figure, digits)} ({percent(low, digits)}–{percent(high, digits)})"


def tar(record: Record, far: float, digits: int = 1) -> str:
    """Write the TAR at a rate, with a dagger if too few impostors support it."""
    (point,) = (point for point in record["tar_at_far"] if point["far"] == far)
    return percent(point["tar"], digits) + ("" if point["supported"] else " †")


def tar_with_interval(record: Record, far: float = 1e-4) -> str:
    """Write the TAR at a rate, and its interval."""
    return f"{tar(record, far)} ({'–'.join(map(percent, record[f'interval_at_{rate_name(far)}']))})"


def gain(record: Record) -> str:
    """The interval of a difference. A system has none from itself."""
    ends = record.get("gain", ())
    return " to ".join(f"{100 * end:+.1f}" for end in ends).replace("-", "−") if any(ends) else "–"


def one_of(records: Iterable[Record], **fields: object) -> Record:
    """Return the first record that has these values."""
    return next(record for record in records if all(record.get(key) == value for key, value in fields.items()))


def against_sface(records: list[Record], cell: Callable[[Record], str], **fields: object) -> list[str]:
    """Return a summary's two cells, CaptionFace's and the published SFace's, from the records with these values."""
    ours, baseline = (cell(one_of(records, system=system, **fields)) for system in ("none", "encoder"))
    return [ours, f"{baseline} (SFace)"]


def measured(records: Iterable[Record], measure: str) -> list[Record]:
    """Return the records of one `measure`. Those that name none are of the TAR."""
    return [record for record in records if record.get("measure", "tar") == measure]


def by_damage(records: list[Record], cell: Callable[[Record], str]) -> Rows:
    """A row for each system and a column for each damage."""
    cells = {(record["system"], record["damage"]): cell(record) for record in records}
    systems, damages = (dict.fromkeys(names) for names in zip(*cells, strict=True))
    return [["", *damages], *([NAMES[s], *(cells.get((s, d), "–") for d in damages)] for s in systems)]


def by_folds(records: Iterable[Record]) -> Rows:
    """Return the table of a list of pairs, with a row for each system."""
    rows = [["", "Accuracy", "TAR at 1e-2", "TAR at 1e-3", "EER", "AUC", "Photos without a face"]]
    for r in records:
        accuracy = f"{percent(r['accuracy'], 2)} ± {percent(r['accuracy_std'], 2)}"
        metrics = [accuracy, tar(r, 1e-2, 2), tar(r, 1e-3, 2), percent(r["eer"], 2), percent(r["auc"], 2)]
        rows.append([NAMES[r["system"]], *metrics, str(r["undetected"])])
    return rows
