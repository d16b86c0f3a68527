"""Estimate the apparent age, gender and race of a face, or of its eye region."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.errors import WeightsError
from captionface.faces.align import EYES_SIZE, SIZE, Cut, inner_face, periocular
from captionface.frontend import FrontEnd
from captionface.runtime import checkpoint, graphs
from captionface.tasks.base import Columns, Request, TaskAnalyzer, View, top_class
from captionface.text.vocabulary import COVERAGE

Trait = Literal["age", "gender", "race"]
Region = Literal["face", "periocular", "eye"]

YEARS = 101  # a network gives a probability for each age from 0 to 100
GENDERS = ("male", "female")
RACES = ("white", "black", "asian", "indian", "other")  # UTKFace's classes
BUCKETS = tuple(f"{low}-{low + 10}" for low in range(0, 100, 10))
NAMES = {"gender": GENDERS, "race": RACES}
CLASSES: dict[Trait, int] = {"age": YEARS, "gender": len(GENDERS), "race": len(RACES)}

# Width and height. An "eye" is a close-up of one, as UBIPr's photos are, and so is not cut from a face.
SIZES: dict[Region, tuple[int, int]] = {"face": (SIZE, SIZE), "periocular": EYES_SIZE, "eye": (80, 64)}
CUTS: dict[Region, Cut] = {"face": inner_face, "periocular": periocular}


@dataclass(frozen=True)
class Estimates:
    """What a network gives for some faces.

    Attributes:
        probabilities: [faces, classes], for each trait that it was trained on.
        features: [faces, channels], from which they were read.
    """

    probabilities: dict[Trait, np.ndarray]
    features: np.ndarray


def age_quantile(probabilities: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Return the first whole age by which probabilities [faces, YEARS] add up to `share`, by default the median."""
    return np.count_nonzero(probabilities.cumsum(axis=1) < share, axis=1)


def age_interval(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and highest age of the central interval that holds COVERAGE of the probability."""
    return age_quantile(probabilities, (1 - COVERAGE) / 2), age_quantile(probabilities, (1 + COVERAGE) / 2)


def bucket_of(ages: np.ndarray) -> np.ndarray:
    """Return indices into BUCKETS. A bucket holds its lower end, and the last one everything above."""
    return np.minimum(ages // 10, len(BUCKETS) - 1).astype(int)


class AppearanceEstimator:
    """Runs a network for age, gender or race.

    Args:
        path: Its weights, which say what region it reads and which traits it gives.
        device: As `graphs.load` takes it.

    Raises:
        WeightsError: The file is missing, damaged or of another kind.
    """

    def __init__(self, path: Path, device: str = "cpu") -> None:
        shape = checkpoint.read_settings(path, "appearance")["shape"]
        self.path = path
        self.region: Region = shape["region"]
        self.traits: list[Trait] = shape["traits"]
        self._graph = graphs.load_trained("captionface.tasks.appearance.network:AppearanceNetwork", path, device)

    def estimate(self, crops: np.ndarray) -> Estimates:
        """Estimate from uint8 crops of the estimator's region."""
        features, *probabilities = graphs.in_batches(self._graph, crops)
        return Estimates(dict(zip(self.traits, probabilities, strict=True)), features)


class AppearanceAnalyzer(TaskAnalyzer):
    """Age and gender from the eye region, by a network each; and the whole face's traits by a user's own network."""

    def __init__(self, front_end: FrontEnd) -> None:
        super().__init__(front_end)
        self._estimator = cache(lambda name: AppearanceEstimator(front_end.weights_file(name), front_end.device))

    def cuts(self, region: View) -> list[Cut]:
        """Return the region's crop."""
        return [CUTS[region]]

    def columns(self, request: Request) -> Columns:
        """Estimate the traits. Raises WeightsError if the weights are for others, or for another region."""
        region = request.region
        columns: Columns = {}
        crops = np.stack([face.regions[CUTS[region]] for face in request.faces])
        models = {"appearance": request.parts} if region == "face" else {f"{region}-{t}": [t] for t in request.parts}
        for name, traits in models.items():
            estimator = self._estimator(name)
            if estimator.region != region or not set(traits) <= set(estimator.traits):
                held = f"{' and '.join(estimator.traits)} from the {estimator.region}"
                raise WeightsError(f"{estimator.path}: estimates {held}, not {' and '.join(traits)} from the {region}")
            for trait, values in estimator.estimate(crops).probabilities.items():
                if trait == "age" and trait in traits:
                    columns |= age_columns(age_quantile(values), *age_interval(values))
                elif trait in traits:
                    columns |= top_class(trait, NAMES[trait], values)
        return columns


def age_columns(ages: np.ndarray, low: np.ndarray, high: np.ndarray) -> Columns:
    """Return the fields of the part "age", from the faces' ages and the ends of their intervals."""
    return {
        "age": ages.astype(int).tolist(),
        "age_interval": list(zip(low.astype(int).tolist(), high.astype(int).tolist(), strict=True)),
        "age_bucket": [BUCKETS[bucket] for bucket in bucket_of(ages)],
    }
