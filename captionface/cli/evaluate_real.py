"""The benchmarks of `captionface evaluate` on real photos of all ages and conditions."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import promise_tables, rendering
from captionface.cli.benchmark import BenchmarkRun, Root, benchmark
from captionface.reports.results import Result

app = typer.Typer()


@app.command("cacd-vs")
@benchmark()
def cacd_vs(run: BenchmarkRun, root: Root) -> None:
    """Verification on CACD-VS's pairs, across ages."""
    from captionface.benchmarks.pairs import evaluate_pairs
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.cacd import read_cacd_vs
    from captionface.datasets.degraded import CLEAN

    pairs, systems = read_cacd_vs(root), Systems.of(run.model())
    results = evaluate_pairs(systems, pairs, {}, {"clean": CLEAN})
    run.show((result.named(benchmark=run.name) for result in results), rendering.verification_cells)


@app.command()
@benchmark()
def fgnet(run: BenchmarkRun, root: Root) -> None:
    """All pairs of FG-NET, from infancy on: verification, false accepts, and how often children's photos match."""
    from captionface.benchmarks.fgnet import evaluate_fgnet
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.fgnet import read_fgnet

    photos, systems = read_fgnet(root), Systems.of(run.model())
    _show_by_measure(run, evaluate_fgnet(systems, photos))


@app.command()
@benchmark()
def rof(run: BenchmarkRun, root: Root) -> None:
    """Verification and false accepts on ROF's real small faces, sunglasses and masks."""
    from captionface.benchmarks.rof import evaluate_rof
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.rof import read_rof

    sets, systems = read_rof(root), Systems.of(run.model())
    _show_by_measure(run, evaluate_rof(systems, sets))


@app.command()
@benchmark()
def promise(
    run: BenchmarkRun,
    root: Annotated[Path, typer.Argument(metavar="PATH", help="FairFace's folder.")],
    per_condition: Annotated[
        int, typer.Option(min=0, metavar="N", help="Photos to turn, mask, darken and so on; 0 leaves those rows out.")
    ] = 2000,
) -> None:
    """How many times the promised 1 in 10,000 of FairFace's strangers match, by age, race and condition."""
    from captionface.benchmarks.fairface import evaluate_promise
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.fairface import read_fairface

    photos, model = read_fairface(root)["test"], run.model()
    systems = Systems(model.encoder, model.fuser, model.thresholds, controls=False)
    promise_tables.show_promise(run, evaluate_promise(systems, model.finder, photos, per_condition))


def _show_by_measure(run: BenchmarkRun, results: Iterable[Result]) -> None:
    made = list(results)
    tars, promises, matches = (
        [r for r in made if r.record["measure"] == m] for m in ("tar", "promise", "genuine_matches")
    )
    run.show(tars, rendering.verification_cells, plotted=1, missed=rendering.MATCHES_NOBODY)
    if promises:
        promise_tables.show_promise(run, promises, after_another=True)
    if matches:
        promise_tables.show_genuine_matches(run, matches)
