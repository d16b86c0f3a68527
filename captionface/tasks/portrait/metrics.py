"""How well estimates fit whichever labels a data set has."""

import numpy as np

from captionface.text import vocabulary
from captionface.text.vocabulary import CELEBA, EXPRESSIONS, EXTRA_NAMES, INDEX


def label_metrics(name: str, estimates: np.ndarray, labels: dict[str, np.ndarray]) -> dict[str, float]:
    """Score estimates on one of the training's data sets.

    Args:
        name: One of `data.SOURCES`.
        estimates: [faces, SIZE], without NaN.
        labels: As `LabelledFaces.labels`, for the same faces.

    Returns:
        The metrics that this data set is there for. All but "age_mae" are accuracies.
    """
    attributes, (low, high), ages = labels["attributes"], labels["ages"].T, vocabulary.age(estimates)

    def accuracy(columns: slice | int | list[int]) -> float:
        truth = attributes[:, columns]
        right = ((estimates[:, columns] > 0.5) == (truth > 0.5))[np.isin(truth, (0, 1))]
        return float(right.mean()) if right.size else 0.0

    if name == "celeba":
        further = {extra.lower(): accuracy(INDEX[extra]) for extra in EXTRA_NAMES if extra != "Face_Mask"}
        return {"attributes": accuracy(CELEBA), "young": accuracy(INDEX["Young"]), **further}
    if name == "utkface":
        return {"age_mae": float(abs(ages - low).mean())}
    if name == "fairface":
        return {"gender": accuracy(INDEX["Male"]), "age_group": float(np.mean((low <= ages) & (ages <= high)))}
    if name == "fer2013":
        return {"expression": float(np.mean(estimates[:, EXPRESSIONS].argmax(1) == labels["expressions"].argmax(1)))}
    return {"mask": accuracy(INDEX["Face_Mask"])}
