"""Expressions, against a test split's labels."""

from pathlib import Path

import numpy as np

from captionface.errors import DataError
from captionface.metrics.classification import class_metrics
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.expression.data import ExpressionSet, read_expressions
from captionface.tasks.expression.predictor import EXPRESSIONS, ExpressionReader


def evaluate_expression(reader: ExpressionReader, path: Path) -> list[Result]:
    """Score a model on the test split at `path`. Raises DataError if the data does not suit the model."""
    faces = ExpressionSet(read_expressions(path)["test"], reader.input, path)
    if faces.inputs.shape[1] != reader.width:
        raise DataError(f"{path}: has vectors of {faces.inputs.shape[1]} numbers; {reader.path} reads {reader.width}")
    truth = faces.expressions
    systems = {"majority": np.full_like(truth, np.bincount(truth).argmax())}
    systems["expression"] = (probabilities := reader.probabilities(faces.inputs)).argmax(axis=1)
    errors = exhibit(Report.classes, "expression", EXPRESSIONS, truth, probabilities, faces.pictures)
    results = []
    for system, predicted in systems.items():
        metrics = class_metrics(truth, predicted, EXPRESSIONS, faces.identities)
        results.append(Result({"system": system, "samples": len(truth)} | metrics, [errors] * (system == "expression")))
    return results
