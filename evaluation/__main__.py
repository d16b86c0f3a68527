"""`python -m evaluation list|run|tables`."""

import traceback
from pathlib import Path
from typing import Annotated

import typer

from captionface.errors import CaptionFaceError, UsageError
from evaluation import result_files
from evaluation.catalogue import GROUPS, Benchmark, catalogue
from evaluation.running import chosen, remake, why_stale
from evaluation.tables import rendered, write_tables

app = typer.Typer(help="Make the result files, and the docs' tables from them.", no_args_is_help=True)
Names = Annotated[list[str] | None, typer.Argument(help="Results, or headline, shipped, studies or speed.")]


def _chosen(names: list[str]) -> list[Benchmark]:
    try:
        return chosen(names)
    except UsageError as error:
        raise typer.BadParameter(str(error)) from None


@app.command("list")
def list_results(names: Names = None) -> None:
    """Show each result's rough cost in minutes of one core, its data sets, and whether it is stale."""
    benchmarks = _chosen(names or list(GROUPS))
    for one in benchmarks:
        print(f"{one.name:22}{one.group:9}{one.minutes:5g}  {' '.join(one.sets):17}{why_stale(one) or 'current'}")
    for group in dict.fromkeys(one.group for one in benchmarks):
        own = [one for one in benchmarks if one.group == group]
        stale = [one.minutes for one in own if why_stale(one)]
        total = sum(one.minutes for one in own)
        print(f"{group}: {len(stale)} of {len(own)} are stale, about {sum(stale):.0f} of {total:.0f} core-minutes")


@app.command()
def run(
    data: Annotated[Path, typer.Argument(help="Holds a folder for each data set.")],
    names: Names = None,
    again: Annotated[bool, typer.Option("--again", help="Make current results too.")] = False,
    results: Annotated[Path | None, typer.Option(help="Write here, and print the tables: for a trial.")] = None,
) -> None:
    """Make the stale results, by default of the shipped weights. A run that was stopped goes on where it was."""
    result_files.RESULTS, failed = results or result_files.RESULTS, False
    for one in _chosen(names or ["shipped"]):
        try:
            outcome = f"made in {remake(one, data):g} core-minutes" if again or why_stale(one) else "current"
        except Exception as error:  # the others go on
            if not isinstance(error, CaptionFaceError):
                traceback.print_exc()
            outcome, failed = f"failed: {error}", True
        typer.echo(f"{one.name}: {outcome}", err=True)
    if results:
        for name in (*catalogue().summaries, *catalogue().tables):
            if (text := rendered(name)).count("|\n") > 2:
                print(f"{name}\n{text}")
    else:
        write_tables()
    raise typer.Exit(int(failed))


@app.command()
def tables() -> None:
    """Fill the tables of the README and the docs from the result files."""
    write_tables()


if __name__ == "__main__":
    app()
