"""Choose the benchmarks that are stale, and make their result files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from captionface.errors import DataError, UsageError, WeightsError
from captionface.io.files import staged
from evaluation.catalogue import GROUPS, HEADLINE, Benchmark, catalogue
from evaluation.result_files import changed_weights, header, path_of, shipped_weights
from evaluation.sharing import shared_work


def chosen(names: Sequence[str]) -> list[Benchmark]:
    """Return the benchmarks of these names or groups: the headline first, and then each group from the cheapest.

    Raises:
        UsageError: A name is unknown.
    """
    benchmarks = catalogue().benchmarks
    if unknown := set(names) - {*benchmarks, *GROUPS, "headline"}:
        raise UsageError(f"no result or group is named {', '.join(sorted(unknown))}; `list` shows them")
    wanted = {*names, *(HEADLINE if "headline" in names else ())}

    def order(one: Benchmark) -> tuple[int, int, float]:
        return (*HEADLINE, one.name).index(one.name), GROUPS.index(one.group), one.minutes

    return sorted((one for one in benchmarks.values() if wanted & {one.name, one.group}), key=order)


def why_stale(benchmark: Benchmark) -> str | None:
    """Return why a result must be made again, or None. A change of code alone is not noticed."""
    if not path_of(benchmark.name).exists():
        return "not measured"
    first = header(benchmark.name)
    if "release" in first:
        return f"of release {first['release']}"
    if changed := changed_weights(benchmark.name):
        return f"changed: {', '.join(changed)}"
    same = first["command"] == benchmark.command and set(first["weights"]) == set(benchmark.weights)
    return None if same else "changed: its command or its list of weights"


def remake(benchmark: Benchmark, data: Path) -> float:
    """Measure on the data sets in `data`, and replace the result's file. If that fails, the file stays as it is.

    Returns:
        The minutes of processor time that it took.

    Raises:
        DataError: A data set is missing.
        WeightsError: A file that the benchmark names is not shipped.
    """
    folders, shipped = [data.absolute() / name for name in benchmark.sets], shipped_weights()
    if absent := [str(folder) for folder in folders if not folder.exists()]:
        raise DataError(f"needs {', '.join(absent)}")
    if absent := [file for file in benchmark.weights if file not in shipped]:
        raise WeightsError(f"needs the shipped weights {', '.join(absent)}")
    began = sum(os.times()[:4])
    with shared_work(benchmark.sharing):
        records = list(benchmark.measure(*folders))
    minutes = round((sum(os.times()[:4]) - began) / 60, 2)
    weights = {file: shipped[file] for file in benchmark.weights}
    lines = [{"command": benchmark.command, "weights": weights, "cpu_minutes": minutes}, *records]
    with staged(path_of(benchmark.name)) as stage:
        stage.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return minutes
