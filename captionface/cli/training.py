"""`captionface train` and `captionface runs`."""

from enum import StrEnum
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.cli.fusion_training import train_fusion
from captionface.errors import CaptionFaceError
from captionface.registry import tasks

Model = StrEnum("Model", sorted(tasks()))  # type: ignore[misc]


def train(
    model: Annotated[Model, typer.Argument(help="What to train.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Config values.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML recipe.")] = None,
) -> None:
    """Train a model, or resume its run. Without a config, the recipe is the shipped weights'."""
    from captionface.training import loop
    from captionface.training.config import load_config

    task = tasks()[model]
    with shared.reporting():
        settings = load_config(resolve_name(task.config), config, overrides or ())
        if model == "captionface":  # the one model whose weights need thresholds
            train_fusion(settings)
        else:
            loop.train(resolve_name(task.trainer), settings)


def runs(
    folders: Annotated[list[Path] | None, typer.Argument(help="Runs, or folders of runs. By default runs/.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="F.png", help="Draw the learning curves.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Compare training runs: their best validation metrics, their curves, and the settings that differ."""
    from captionface.io.pictures import check_target
    from captionface.training import history

    with shared.reporting() as outcome:
        if plot:
            check_target(plot)
        found = []
        for path in folders or [Path("runs")]:
            try:
                found += [history.History.read(folder) for folder in history.run_folders(path)]
            except CaptionFaceError as error:
                outcome.fail(error)
        rows = []
        for run, own in zip(found, history.differences(found), strict=True):
            if as_json:
                shared.print_json({"run": str(run.folder), "best": run.best, "settings": own, "history": run.rows})
            last = run.rows[-1] if run.rows else {"step": 0, "seconds": 0}
            row = {"Run": run.folder, "Step": f"{last['step']}/{run.config.get('steps')}"}
            row |= {"Minutes": f"{last['seconds'] / 60:.1f}", "Loss": run.sparkline("loss")}
            row |= {"Score": run.sparkline("score"), "Best at": run.best.get("step", "")}
            row |= {name: f"{run.best[name]:.4g}" for name in history.metric_names([run])}
            rows.append((row, " ".join(f"{key}={value}" for key, value in own.items())))
        if rows and not as_json:
            columns = list(dict.fromkeys(name for row, _ in rows for name in row))
            shared.print_table([*columns, "Differs in"], [[*(r.get(c, "") for c in columns), own] for r, own in rows])
        if plot and found:
            history.plot(found, plot)
