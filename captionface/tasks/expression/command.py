"""`captionface evaluate expression`."""

from pathlib import Path
from typing import Annotated

import typer

from captionface.cli.benchmark import BenchmarkRun, benchmark
from captionface.cli.rendering import percent_cells


@benchmark(without=("encoder",))
def expression(
    run: BenchmarkRun,
    path: Annotated[Path, typer.Argument(help="FER2013's folder, or AI Blitz's CSV.")],
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Instead, compare an SVC and a small network on the train split.")
    ] = False,
) -> None:
    """Negative, neutral or positive, on a test split."""
    from captionface.tasks.base import own_weights
    from captionface.tasks.expression.evaluate import evaluate_expression
    from captionface.tasks.expression.predictor import ExpressionAnalyzer
    from captionface.tasks.portrait.analyzer import PortraitAnalyzer
    from captionface.tasks.portrait.evaluate import PortraitExpressions

    if cross_validate:
        from captionface.tasks.expression import cross_validation

        results = list(cross_validation.cross_validate(path))
    elif own_weights(front_end := run.front_end(), "expression"):
        results = evaluate_expression(ExpressionAnalyzer(front_end).reader, path)
    else:
        results = evaluate_expression(PortraitExpressions(PortraitAnalyzer(front_end).estimator), path)
    run.show(results, percent_cells(**{"Weighted F1": "weighted_f1"}))
