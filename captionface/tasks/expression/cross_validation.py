"""Compare scikit-learn's SVC with the small network, on the same features and folds of a training split."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from captionface.errors import DataError
from captionface.reports.results import Result
from captionface.tasks.expression.predictor import Input
from captionface.tasks.expression.train import FOLDS, ExpressionConfig, ExpressionTask, folds_of
from captionface.training.loop import train

EPOCHS = 6
COMPONENTS = 128  # the SVC's time grows with the features, and with the square of the samples


def cross_validate(data: Path) -> Iterator[Result]:
    """Score both classifiers on each fold of the training split.

    Args:
        data: FER2013's folder, or AI Blitz's CSV.

    Yields:
        The weighted F1 of the SVC, and of the network.

    Raises:
        DataError: The data is damaged, or too small for the folds.
    """
    input: Input = "features" if data.is_dir() else "given"
    faces = ExpressionTask(ExpressionConfig(data=data, input=input, fold=0)).faces
    scores: dict[str, list[float]] = {"svc": [], "head": []}
    for fold in range(FOLDS):
        inside = folds_of(faces) == fold
        inputs, labels = faces.inputs[~inside], faces.expressions[~inside]
        if len(set(labels)) < 2:
            raise DataError(f"{data}: too small; a fold would be trained on one expression alone")
        with tempfile.TemporaryDirectory() as run:
            steps = max(100, EPOCHS * len(labels) // 128)
            settings: dict[str, Any] = {"steps": steps, "validate_every": steps, "optimizer": "adamw", "fold": fold}
            config = ExpressionConfig(data=data, run=Path(run), input=input, learning_rate=2e-3, **settings)
            scores["head"].append(train(ExpressionTask, config)[-1]["weighted_f1"])
        svc = make_pipeline(StandardScaler(), PCA(min(COMPONENTS, *inputs.shape), random_state=0), SVC(cache_size=1000))
        predicted = svc.fit(inputs, labels).predict(faces.inputs[inside])
        scores["svc"].append(float(f1_score(faces.expressions[inside], predicted, average="weighted")))
    for system, folds in scores.items():
        spread = float(np.std(folds))
        yield Result({"system": system, "weighted_f1": float(np.mean(folds)), "spread": spread, "folds": folds})
