"""Show a benchmark's records: as JSON Lines or as a table for people, and in a report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from captionface.cli import common as shared
from captionface.console import messages
from captionface.registry import system_names
from captionface.reports.results import Record, Result

if TYPE_CHECKING:
    from captionface.reports.report import Report


UNSUPPORTED = "* unsupported: fewer than ten impostors lie above the threshold"
IS_AN_ERROR, MATCHES_NOBODY = "counts as an error", "matches nobody"  # what becomes of a photo without a face
FUSED = ("none", "given", "wrong", "generated")


@dataclass(frozen=True)
class Renderer:
    """Prints results as JSON Lines or as tables, and draws them in the report if there is one."""

    as_json: bool
    report: Report | None

    def records(self, results: Iterable[Result]) -> Iterator[Record]:
        """Yield each result's record, after drawing its exhibits and, if JSON is wanted, printing it."""
        for result in results:
            if self.report:
                for draw in result.exhibits:
                    draw(self.report)
            if self.as_json:
                shared.print_json(result.record)
            yield result.record

    def show(
        self,
        results: Iterable[Result],
        cells: Callable[[Record], dict[str, str]],
        plotted: int = 0,
        missed: str = IS_AN_ERROR,
    ) -> None:
        """Show a row for each system and degradation.

        Args:
            results: At least one.
            cells: Makes a record's columns.
            plotted: The place of the cell that the report draws against the degradation.
            missed: What the note says of each photo without a face.
        """
        rows, undetected = [], 0
        lines: dict[str, dict[str, float]] = defaultdict(dict)
        for record in self.records(results):
            system, own = system_names()[record["system"]], cells(record)
            if record["system"] in FUSED and record.get("normalised") is False:
                system += " (no cohort, so unnormalised)"
            rows.append({"System": system, **({"Probe": record["damage"]} if "damage" in record else {}), **own})
            if "damage" in record:
                lines[system][record["damage"]] = float(list(own.values())[plotted].rstrip("*"))
            undetected = record.get("undetected", 0)
        if self.report and any(len(points) > 1 for points in lines.values()):
            from captionface.reports.charts import against_degradation

            self.report.chart("Against degradation", against_degradation(list(own)[plotted], lines))
        notes = [UNSUPPORTED] * any("*" in cell for row in rows for cell in row.values())
        widest = max(rows, key=len)  # only some rows may have the pairs for the lowest FAR
        self.table(list(widest), [[row.get(column, "–") for column in widest] for row in rows], notes)
        if undetected:
            messages.print(f"note: no face was found in {undetected} photos; each {missed}")

    def show_one(self, result: Result, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Show a benchmark's only result, or the table that was made of it."""
        list(self.records([result]))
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


def percent(share: float | None) -> str:
    """Format a share for a table. None means that there was nothing to count."""
    return "–" if share is None else f"{100 * share:.1f}"


def verification_cells(record: Record) -> dict[str, str]:
    """Format a verification record's metrics by column. A star marks a TAR with too few impostors."""
    cells = {"Accuracy": f"{100 * record['accuracy']:.2f}"} if "accuracy" in record else {}
    for point in record["tar_at_far"]:
        cells[f"TAR@{point['far']:.0e}".replace("-0", "-")] = (
            f"{100 * point['tar']:.2f}{'' if point['supported'] else '*'}"
        )
    return cells | {"EER": f"{100 * record['eer']:.2f}", "AUC": f"{100 * record['auc']:.2f}"}


def percent_cells(**columns: str) -> Callable[[Record], dict[str, str]]:
    """Make a function that formats some of a record's shares. Each argument maps a column to the record's key."""
    return lambda record: {column: f"{100 * record[key]:.1f}" for column, key in columns.items()}


identification_cells = percent_cells(**{"Rank-1": "rank_1", "Rank-5": "rank_5", "TPIR@1%": "tpir"})
