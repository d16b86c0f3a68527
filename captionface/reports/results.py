"""What an evaluator returns. It draws nothing itself: a renderer prints the record and, for a report, the exhibits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate

if TYPE_CHECKING:
    from captionface.reports.report import Report

Record = dict[str, Any]
Exhibit = Callable[["Report"], None]


@dataclass(frozen=True)
class Result:
    """One row of a benchmark.

    Attributes:
        record: Its names and metrics, as `--json` prints them.
        exhibits: Curves and examples behind the metrics. They cost nothing until a report draws them.
    """

    record: Record
    exhibits: Sequence[Exhibit] = ()

    def named(self, **names: str) -> Result:
        """Return the same result, with these keys at the start of its record."""
        return Result(names | self.record, self.exhibits)


def exhibit[**Arguments](
    draw: Callable[Concatenate[Report, Arguments], None], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Exhibit:
    """Bind the data of a report's section to the function that draws it.

    Args:
        draw: Takes the report first, as `Report.classes` does.
        args, kwargs: Its other arguments.

    Returns:
        A function that adds the section to a report.
    """
    return lambda report: draw(report, *args, **kwargs)
