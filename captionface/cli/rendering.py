"""Show a benchmark's records: as JSON Lines or as a table for people, and in a report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from captionface.cli import common as shared
from captionface.console import messages
from captionface.reports.names import SYSTEMS

if TYPE_CHECKING:
    from captionface.reports.report import Report

Record = dict[str, Any]
ReportFolder = Annotated[
    Path | None, typer.Option("--report", metavar="FOLDER", help="Write an HTML page with charts and the worst errors.")
]

UNSUPPORTED = "* unsupported: fewer than ten impostors lie above the threshold"
IS_AN_ERROR, MATCHES_NOBODY = "counts as an error", "matches nobody"  # what becomes of a photo without a face
FUSED = ("none", "given", "wrong", "generated")


@dataclass(frozen=True)
class Output:
    """Where a benchmark's figures go."""

    as_json: bool
    report: "Report | None"

    def printed(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records, each printed as it passes if JSON is wanted."""
        for record in records:
            if self.as_json:
                shared.print_json(record)
            yield record

    def show(
        self,
        records: Iterable[Record],
        cells: Callable[[Record], dict[str, str]],
        plotted: int = 0,
        missed: str = IS_AN_ERROR,
    ) -> None:
        """Show a row for each system and damage.

        Args:
            records: At least one.
            cells: Makes a record's columns.
            plotted: The place of the cell that the report draws against the damage.
            missed: What the note says of each photo without a face.
        """
        rows, undetected = [], 0
        lines: dict[str, dict[str, float]] = defaultdict(dict)
        for record in self.printed(records):
            system, own = SYSTEMS[record["system"]], cells(record)
            if record["system"] in FUSED and record.get("normalised") is False:
                system += " (no cohort, so unnormalised)"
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
            messages.print(f"note: no face was found in {undetected} photos; each {missed}")

    def show_one(self, record: Record, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Show a benchmark's only record, or the table that was made of it."""
        if self.as_json:
            shared.print_json(record)
        self.table(columns, rows)

    def table(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[object]],
        notes: Sequence[str] = (),
        title: str = "Figures",
        after_another: bool = False,
    ) -> None:
        """Put a table in the report, under its title, and print it unless JSON is wanted."""
        if self.report:
            self.report.table(" ".join([title, *(f"({note})" for note in notes)]), [columns, *rows], last=after_another)
        if not self.as_json:
            if after_another:
                print()
            shared.print_table(columns, rows)
            for note in notes:
                print(note)


@contextmanager
def output(benchmark: str, data: Path, as_json: bool, folder: Path | None) -> Iterator[Output]:
    """Reports errors as every command does, and writes the report if the block ends well."""
    from captionface.io.files import check_writable
    from captionface.reports.report import Report

    with shared.reporting():
        if folder is None:
            yield Output(as_json, None)
            return
        check_writable(target := folder / f"{benchmark}.html")
        yield Output(as_json, report := Report(f"Benchmark {benchmark} on {data.absolute().name}"))
        report.write(target)
        messages.print(f"Wrote {shared.printable(str(target))}")


def percent(share: float | None) -> str:
    """A cell for a share, which is None if there was nothing to count."""
    return "–" if share is None else f"{100 * share:.1f}"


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
