"""The benchmarks, tables and summary rows that the files of `shipped/`, `studies/` and `speed/` declare.

Every file there is imported, unless its name starts with an underscore. So they import PyTorch inside functions.
"""

import inspect
import io
import json
import pkgutil
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal

from evaluation.cells import Record, Rows

GROUPS = ("shipped", "studies", "speed")
HEADLINE = ("celeba", "lfw", "promise", "rof", "fgnet", "cacd-vs")  # the README's results, which are made first

# The shipped files that a result holds for, by their names without the ending.
DETECTOR = ("detector", "refiner")
EXACT = (*DETECTOR, "sface", "branch", "damage")  # the encoder in fp32
ENCODER, FUSION = (*EXACT, "sface-ranges"), (*EXACT, "captionface")
CALIBRATION = ("thresholds", "cohort")
FACES = (*ENCODER, "captionface", *CALIBRATION)

Sharing = Literal["none", "read", "write"]
Measure = Callable[..., Iterable[Record]]
Table = Callable[[], Rows]


@dataclass(frozen=True)
class Benchmark:
    """How one result file is made.

    Attributes:
        name: The file's stem.
        group: The folder that declares it.
        measure: Takes the folder of each of `sets`, and gives the records.
        sets: The names of those data sets.
        command: What the file's header says made it.
        weights: The shipped files whose change makes it stale.
        minutes: A rough cost, in minutes of one core.
        sharing: Whether it may take detections and features from other benchmarks, and also leaves its own features.
    """

    name: str
    group: str
    measure: Measure
    sets: tuple[str, ...]
    command: str
    weights: tuple[str, ...]
    minutes: float
    sharing: Sharing


@dataclass(frozen=True)
class Catalogue:
    """All that is declared. A summary is a list of its parts, each with its rank."""

    benchmarks: dict[str, Benchmark]
    tables: dict[str, Table]
    summaries: dict[str, list[tuple[int, Table]]]


_declared = Catalogue({}, {}, {})


@cache
def catalogue() -> Catalogue:
    """Import the groups' files, and return what they declare."""
    for group in GROUPS:
        for module in pkgutil.iter_modules([str(Path(__file__).parent / group)]):
            if not module.name.startswith("_"):
                import_module(f"evaluation.{group}.{module.name}")
    return _declared


def benchmark(
    name: str, weights: tuple[str, ...], minutes: float, sharing: Sharing = "read", command: str = ""
) -> Callable[[Measure], Measure]:
    """Declare a function that gives a result's records. The arguments are the fields of `Benchmark`.

    The function's parameters name its data sets: `def measure(celeba: Path)` gets DATA/celeba, and `cacd_vs` gets
    DATA/cacd-vs. Only the group `shipped` shares work, and a benchmark there that takes a time must ask for "none".
    """

    def declare(measure: Measure) -> Measure:
        group = measure.__module__.split(".")[1]
        sets = tuple(key.replace("_", "-") for key in inspect.signature(measure).parameters)
        line, shares = command or f"python -m evaluation run DATA {name}", sharing if group == "shipped" else "none"
        _add(Benchmark(name, group, measure, sets, line, weights, minutes, shares))
        return measure

    return declare


def evaluate(
    module: str, name: str, arguments: str, weights: tuple[str, ...], minutes: float, sharing: Sharing = "read"
) -> None:
    """Declare a result that `captionface evaluate ARGUMENTS --json` prints.

    Args:
        module: The `__name__` of the file that declares it.
        name, weights, minutes, sharing: As for `benchmark`.
        arguments: Such as "rof ROF". A word in capitals stands for that data set's folder.
    """
    words, group = arguments.split(), module.split(".")[1]
    sets = [word for word in words if word.isupper()]

    def measure(*folders: Path) -> list[Record]:
        paths = dict(zip(sets, folders, strict=True))
        return evaluated(*(paths.get(word, word) for word in words))

    line, shares = f"captionface evaluate {arguments} --json", sharing if group == "shipped" else "none"
    _add(Benchmark(name, group, measure, tuple(map(str.lower, sets)), line, weights, minutes, shares))


def evaluated(*arguments: object) -> list[Record]:
    """Run `captionface evaluate` in this process, and return its records. Raises RuntimeError if it fails."""
    from captionface.cli.main import app

    with redirect_stdout(io.StringIO()) as output:
        status = app(["evaluate", *map(str, arguments), "--json"], standalone_mode=False)
    if status == 130:  # how Typer reports Ctrl-C, which must stop the other benchmarks too
        raise KeyboardInterrupt
    if status:
        raise RuntimeError(f"its command ended with status {status}")
    return list(map(json.loads, output.getvalue().splitlines()))


def table(function: Table) -> Table:
    """Declare what fills `<!-- table: NAME -->` in the docs. NAME is the function's, and its first row the header."""
    if _declared.tables.setdefault(function.__name__, function) is not function:
        raise ValueError(f"two tables are named {function.__name__}")
    return function


def summary(page: str, rank: int = 50) -> Callable[[Table], Table]:
    """Declare rows of `<!-- table: summary_PAGE -->`: what was measured, our figure, and the baseline's.

    Args:
        page: The summary's name.
        rank: Lower ones come first.
    """

    def declare(function: Table) -> Table:
        _declared.summaries.setdefault(f"summary_{page}", []).append((rank, function))
        return function

    return declare


def _add(new: Benchmark) -> None:
    if _declared.benchmarks.setdefault(new.name, new) is not new:
        raise ValueError(f"two benchmarks are named {new.name}")
