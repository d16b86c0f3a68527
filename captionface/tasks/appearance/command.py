"""`captionface evaluate appearance`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from captionface.cli.benchmark import BenchmarkRun, benchmark
from captionface.cli.rendering import percent
from captionface.registry import weights_names


class People(StrEnum):
    """The values of `--layout`."""

    utkface = "utkface"
    celeba = "celeba"
    ubipr = "ubipr"
    blitz = "blitz"


class Splits(StrEnum):
    """The values of `--split`."""

    train = "train"
    validation = "validation"
    test = "test"


COLUMNS = {
    "Accuracy": "accuracy",
    "Weighted F1": "weighted_f1",
    "By vote": "by_vote",
    "Within one": "within_one_bucket",
}


@benchmark(without=("weights", "encoder"))
def appearance(
    run: BenchmarkRun,
    path: Annotated[Path, typer.Argument(help="The data set's folder, or AI Blitz's CSV.")],
    layout: Annotated[People, typer.Option(help="Which data set it is.")] = People.utkface,
    model: Annotated[
        str,
        typer.Option(metavar="NAME|FILE", help="portrait, appearance, periocular-age, periocular-gender, or a file."),
    ] = "portrait",
    split: Annotated[Splits, typer.Option()] = Splits.test,
) -> None:
    """Age, gender and race against a data set's labels. The JSON adds confusion matrices and errors by group."""
    from captionface.runtime.trained import SHIPPED
    from captionface.tasks.appearance.data import read_people
    from captionface.tasks.appearance.evaluate import evaluate_appearance, load_estimator

    file = SHIPPED / f"{model}.safetensors" if model in weights_names() else Path(model)
    result = evaluate_appearance(load_estimator(file, run.device), read_people(path, layout.value)[split.value])
    rows = []
    for trait in ("age", "gender", "race"):
        if metrics := result.record.get(trait):
            cells = (percent(metrics[key]) if key in metrics else "" for key in COLUMNS.values())
            rows.append([trait, f"{metrics['mae']:.2f}" if "mae" in metrics else "", *cells])
    run.show_one(result.named(benchmark=layout.value, split=split.value), ["Trait", "MAE", *COLUMNS], rows)
