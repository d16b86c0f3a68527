"""Age, gender and race, against a data set's labels."""

from pathlib import Path
from typing import Any

import numpy as np

from captionface.datasets.people import UNKNOWN, Person
from captionface.errors import DataError, WeightsError
from captionface.frontend import FrontEnd
from captionface.metrics.classification import calibration_error, class_metrics, vote_accuracy
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.runtime import checkpoint
from captionface.tasks.appearance.data import PeopleSet
from captionface.tasks.appearance.predictor import (
    BUCKETS,
    NAMES,
    AppearanceEstimator,
    Trait,
    age_interval,
    age_quantile,
    bucket_of,
)
from captionface.tasks.portrait.evaluate import PortraitTraits
from captionface.tasks.portrait.predictor import PortraitEstimator

AGE_GROUPS = {"0-9": (0, 10), "10-19": (10, 20), "20-39": (20, 40), "40-59": (40, 60), "60+": (60, np.inf)}


def load_estimator(path: Path, device: str) -> AppearanceEstimator | PortraitTraits:
    """Load either kind of weights that gives ages or genders. Raises WeightsError if the file is neither."""
    try:
        checkpoint.read_settings(path, "portrait")
    except WeightsError:
        return AppearanceEstimator(path, device)
    return PortraitTraits(PortraitEstimator(path, FrontEnd(device).encoder, device))


def evaluate_appearance(estimator: AppearanceEstimator | PortraitTraits, labelled: list[Person]) -> Result:
    """Score each trait that the estimator and the labels share. A photo without a face is in no class.

    Args:
        estimator: The model.
        labelled: One split's photos.

    Returns:
        Each trait's metrics, and its errors by gender, race and age group.

    Raises:
        DataError: The photos have no label of any of the estimator's traits.
    """
    people = PeopleSet(labelled, estimator.region)
    probabilities, identities = estimator.estimate(people.crops).probabilities, people.identities
    record: dict[str, Any] = {"photos": len(people), "undetected": int((~people.found).sum())}
    errors: dict[str, np.ndarray] = {}  # of each photo; NaN without a label
    for trait, values in probabilities.items():
        labels = people.labels[trait]
        if not (known := (labels != UNKNOWN).reshape(len(labels), -1)[:, 0]).any():
            continue
        if trait == "age":
            errors[trait] = np.where(known, abs(age_quantile(values) - labels.mean(axis=1)), np.nan)
            record[trait] = _age_metrics(values[known], labels[known], people.found[known], identities[known])
            continue
        predicted = np.where(people.found, values.argmax(axis=1), -1)
        errors[trait] = np.where(known, predicted != labels, np.nan)
        record[trait] = class_metrics(labels[known], predicted[known], NAMES[trait], identities[known]) | {
            "calibration_error": calibration_error(values.max(axis=1)[known], (predicted == labels)[known]),
            "by_vote": vote_accuracy(labels[known], predicted[known], identities[known]),
        }
    if not errors:
        raise DataError(f"{labelled[0].path.parent}: has no labels of {' or '.join(estimator.traits)}")
    age = people.labels["age"][:, 0]
    groups = {name: people.labels[t] == i for t in people.labels if t in NAMES for i, name in enumerate(NAMES[t])}
    groups |= {name: (age >= low) & (age < high) for name, (low, high) in AGE_GROUPS.items()}
    record["errors_by_group"] = {
        name: {"photos": int(rows.sum())}
        | {t: float(np.nanmean(e[rows])) for t, e in errors.items() if (e[rows] >= 0).any()}
        for name, rows in groups.items()
        if rows.any()
    }
    shown = {trait: values[people.found] for trait, values in probabilities.items() if trait in errors}
    return Result(record, [exhibit(show_traits, people, np.flatnonzero(people.found), shown)])


def _age_metrics(
    probabilities: np.ndarray, labels: np.ndarray, found: np.ndarray, people: np.ndarray
) -> dict[str, Any]:
    ages, truth, (low, high) = age_quantile(probabilities), labels.mean(axis=1), age_interval(probabilities)
    buckets = np.where(found, bucket_of(ages), -1)
    return {
        "mae": float(abs(ages - truth).mean()),
        "mae_interval": mean_interval(abs(ages - truth), people),
        "coverage": float(np.mean((low <= labels[:, 1]) & (labels[:, 0] <= high) & found)),
        "interval_width": float(np.mean(high - low)),
        "within_one_bucket": float(np.mean((abs(buckets - bucket_of(truth)) <= 1) & found)),
        **class_metrics(bucket_of(truth), buckets, BUCKETS, people),
    }


def show_traits(report: Report, people: PeopleSet, rows: np.ndarray, probabilities: dict[Trait, np.ndarray]) -> None:
    """Add each trait's confusion matrix and worst errors to a report. `probabilities` are those of `rows`."""
    for trait, values in probabilities.items():
        known = (people.labels[trait][rows] != UNKNOWN).reshape(len(rows), -1)[:, 0]
        labels, faces = people.labels[trait][rows[known]], people.crops[rows[known]]
        if trait == "age":
            _show_ages(report, labels.mean(axis=1), age_quantile(values[known]), faces)
        else:
            report.classes(trait, NAMES[trait], labels, values[known], faces)


def _show_ages(report: Report, truth: np.ndarray, ages: np.ndarray, faces: np.ndarray) -> None:
    report.confusion("age", BUCKETS, bucket_of(truth), bucket_of(ages))
    report.worst("age", abs(ages - truth), lambda i: ([faces[i]], f"labelled {truth[i]:.0f}; estimated {ages[i]}"))
