"""Expressions, against a test split's labels."""

from pathlib import Path

import numpy as np

from captionface.errors import DataError
from captionface.metrics.classification import class_metrics
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.expression.data import ExpressionSet, read_expressions
from captionface.tasks.expression.predictor import EXPRESSIONS, ExpressionReader
from captionface.tasks.portrait.evaluate import PortraitExpressions


def evaluate_expression(reader: ExpressionReader | PortraitExpressions, path: Path) -> list[Result]:
    """Score a model, and always giving the commonest expression, on a test split.

    Args:
        reader: The model. A face whose expression it takes to be hidden counts as wrong.
        path: FER2013's folder, or AI Blitz's CSV.

    Returns:
        A result for each of the two.

    Raises:
        DataError: The data is damaged, or is not what the model reads.
    """
    faces = ExpressionSet(read_expressions(path)["test"], reader.input, path)
    if faces.inputs.shape[1] != reader.width:
        raise DataError(f"{path}: has vectors of {faces.inputs.shape[1]} numbers; {reader.path} reads {reader.width}")
    truth = faces.expressions
    systems = {"majority": np.full_like(truth, np.bincount(truth).argmax())}
    probabilities = reader.probabilities(faces.inputs)
    systems["expression"] = np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), -1)
    errors = exhibit(Report.classes, "expression", EXPRESSIONS, truth, probabilities, faces.pictures)
    results = []
    for system, predicted in systems.items():
        metrics = class_metrics(truth, predicted, EXPRESSIONS, faces.identities)
        results.append(Result({"system": system, "samples": len(truth)} | metrics, [errors] * (system == "expression")))
    return results
