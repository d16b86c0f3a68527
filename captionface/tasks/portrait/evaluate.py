"""The appearance model as the benchmarks of single tasks take it, and its cached estimates of labelled photos."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.datasets.cache.arrays import aligned_crops, cached_rows, detector_key, files_key
from captionface.faces.portrait import WINDOW, portrait_window
from captionface.io.files import digest
from captionface.runtime import graphs
from captionface.tasks.appearance.predictor import YEARS, Estimates, Trait
from captionface.tasks.portrait import predictor
from captionface.tasks.portrait.analyzer import GROUPS
from captionface.tasks.portrait.predictor import PortraitEstimator
from captionface.text import vocabulary


def photo_estimates(estimator: PortraitEstimator, paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the main face of each photo, or read the estimates from the cache.

    Args:
        estimator: The model.
        paths: At least one photo.

    Returns:
        The estimates [photos, vocabulary.SIZE], all NaN where there is no face, and whether there is one [photos].
    """
    windows, found = aligned_crops(paths, portrait_window)
    model = estimator.path, estimator.encoder.key, *graphs.sources(predictor.__name__)
    key = digest(files_key(paths), detector_key(), *model)
    (estimates,) = cached_rows("estimates", key, len(paths), lambda rows: estimator.of_windows(windows[rows])[:1])
    return np.where(found[:, None], estimates, np.nan), np.array(found)


class PortraitTraits:
    """Age, gender and race, as `evaluate_appearance` takes an estimator."""

    region: Literal["portrait"] = "portrait"
    traits: tuple[Trait, ...] = ("age", "gender", "race")

    def __init__(self, estimator: PortraitEstimator) -> None:
        self._estimator = estimator

    def estimate(self, windows: np.ndarray) -> Estimates:
        """Return each trait's probabilities. An age bin's is spread evenly over its years."""
        estimates, race = self._estimator.of_windows(windows)
        years = np.column_stack([vocabulary.age_probability(estimates, year, year + 1) for year in range(YEARS)])
        male = estimates[:, vocabulary.INDEX["Male"]]
        return Estimates({"age": years, "gender": np.column_stack([male, 1 - male]), "race": race}, estimates)


class PortraitExpressions:
    """The three expressions, as `evaluate_expression` takes a reader."""

    input: Literal["portrait"] = "portrait"
    width = WINDOW[3]  # of the inputs' first axis

    def __init__(self, estimator: PortraitEstimator) -> None:
        self._estimator, self.path = estimator, estimator.path

    def probabilities(self, windows: np.ndarray) -> np.ndarray:
        """Return [faces, 3], with zeros where the expression is hidden."""
        return np.nan_to_num(self._estimator.of_windows(windows)[0][:, vocabulary.EXPRESSIONS] @ GROUPS)
