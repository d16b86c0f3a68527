"""Show a benchmark's records: as JSON Lines or as a table for people, and in a report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from captionface import commands as shared
from captionface.console import messages
from captionface.reports.names import SYSTEMS

if TYPE_CHECKING:
    from captionface.reports.report import Report

Record = dict[str, Any]
ReportFolder = Annotated[
    Path | None, typer.Option("--report", metavar="FOLDER", help="Write an HTML page with charts and the worst errors.")
]

UNSUPPORTED = "* unsupported: fewer than ten impostors lie above the threshold"


@dataclass(frozen=True)
class Output:
    as_json: bool
    report: "Report | None"

    def show(self, records: Iterable[Record], cells: Callable[[Record], dict[str, str]], plotted: int = 0) -> None:
        """A row for each system and damage. The report draws the cell in the place `plotted` against the damage."""
        rows, undetected = [], 0
        lines: dict[str, dict[str, float]] = defaultdict(dict)
        for record in records:
            if self.as_json:
                shared.print_json(record)
            system, own = SYSTEMS[record["system"]], cells(record)
            rows.append({"System": system, **({"Probe": record["damage"]} if "damage" in record else {}), **own})
            if "damage" in record:
                lines[system][record["damage"]] = float(list(own.values())[plotted].rstrip("*"))
            undetected = record.get("undetected", 0)
        if self.report and any(len(points) > 1 for points in lines.values()):
            from captionface.reports.charts import against_damage

            self.report.chart("Against degradation", against_damage(list(own)[plotted], lines))
        notes = [UNSUPPORTED] * any("*" in cell for row in rows for cell in row.values())
        self.table(list(rows[0]), [list(row.values()) for row in rows], notes)
        if undetected:
            messages.print(f"note: no face was found in {undetected} photos; each counts as an error")

    def show_one(self, record: Record, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        if self.as_json:
            shared.print_json(record)
        self.table(columns, rows)

    def table(self, columns: Sequence[str], rows: Sequence[Sequence[object]], notes: Sequence[str] = ()) -> None:
        if self.report:
            self.report.table(" ".join(["Figures", *(f"({note})" for note in notes)]), [columns, *rows])
        if not self.as_json:
            shared.print_table(columns, rows)
            for note in notes:
                print(note)


@contextmanager
def output(benchmark: str, data: Path, as_json: bool, folder: Path | None) -> Iterator[Output]:
    """Reports errors as every command does, and writes the report if the block ends well."""
    from captionface.reports.report import Report
    from captionface.runtime.files import check_writable

    with shared.reporting():
        if folder is None:
            yield Output(as_json, None)
            return
        check_writable(target := folder / f"{benchmark}.html")
        yield Output(as_json, report := Report(f"Benchmark {benchmark} on {data.absolute().name}"))
        report.write(target)
        messages.print(f"Wrote {shared.printable(str(target))}")


def verification_cells(record: Record) -> dict[str, str]:
    cells = {"Accuracy": f"{100 * record['accuracy']:.2f}"} if "accuracy" in record else {}
    for point in record["tar_at_far"]:
        cells[f"TAR@{point['far']:.0e}".replace("-0", "-")] = (
            f"{100 * point['tar']:.2f}{'' if point['supported'] else '*'}"
        )
    return cells | {"EER": f"{100 * record['eer']:.2f}", "AUC": f"{100 * record['auc']:.2f}"}


def attribute_cells(record: Record) -> dict[str, str]:
    recalls = {f"Recall@{rank}": f"{100 * record['captions'][f'recall_at_{rank}']:.1f}" for rank in (1, 5, 10)}
    return {"Accuracy": f"{100 * record['accuracy']:.2f}", **recalls}


def percent_cells(**columns: str) -> Callable[[Record], dict[str, str]]:
    return lambda record: {column: f"{100 * record[key]:.1f}" for column, key in columns.items()}


def trait_table(record: Record) -> tuple[list[str], list[list[str]]]:
    shares = {
        "Accuracy": "accuracy",
        "Weighted F1": "weighted_f1",
        "By vote": "by_vote",
        "Within one": "within_one_bucket",
    }
    rows = []
    for trait in (trait for trait in ("age", "gender", "race") if trait in record):
        own = record[trait]
        cells = (f"{100 * own[key]:.1f}" if key in own else "" for key in shares.values())
        rows.append([trait, f"{own['mae']:.2f}" if "mae" in own else "", *cells])
    return ["Trait", "MAE", *shares], rows


identification_cells = percent_cells(**{"Rank-1": "rank_1", "Rank-5": "rank_5", "TPIR@1%": "tpir"})
caption_cells = percent_cells(
    **{"BLEU-4": "bleu4", "METEOR": "meteor", "ROUGE-L": "rouge_l"},
    **{"Precision": "attribute_precision", "Recall": "attribute_recall", "Distinct": "distinct"},
)
