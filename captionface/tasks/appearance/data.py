"""The data sets that label age, gender or race, behind one reader."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np

from captionface.auxiliary.appearance import BUCKETS, CUTS, SIZES, Region, Trait, age_quantile, bucket_of
from captionface.auxiliary.appearance import NAMES as CLASS_NAMES
from captionface.data.blitz import read_blitz_ages
from captionface.data.cache import aligned_crops, files_key, fitted_photos
from captionface.data.celeba import read_celeba
from captionface.data.people import UNKNOWN, Person
from captionface.data.splits import Splits
from captionface.data.ubipr import read_ubipr
from captionface.data.utkface import read_utkface
from captionface.errors import DataError
from captionface.reports.report import Report
from captionface.text.attributes import NAMES, PRESENT

Layout = Literal["utkface", "celeba", "ubipr", "blitz"]


def read_people(path: Path, layout: Layout) -> Splits[Person]:
    if layout != "celeba":
        return {"utkface": read_utkface, "ubipr": read_ubipr, "blitz": read_blitz_ages}[layout](path)
    male = NAMES.index("Male")
    return {
        split: [Person(photo.path, photo.identity, gender=int(photo.attributes[male] != PRESENT)) for photo in photos]
        for split, photos in read_celeba(path).items()
    }


class PeopleSet:
    """A split's crops of one region, and its labels as arrays."""

    def __init__(self, people: list[Person], region: Region) -> None:
        if not people:
            raise DataError("the data set is too small: one of its splits has no photos")
        self.people, paths = people, [person.path for person in people]
        self.key = files_key(paths)
        if region in CUTS:
            self.crops, self.found = aligned_crops(paths, CUTS[region])
        else:
            self.crops, self.found = fitted_photos(paths, SIZES[region]), np.ones(len(paths), bool)
        if not self.found.any():
            raise DataError(f"{paths[0].parent}: no face was found in any photo of a split")
        self.identities = np.unique([person.identity for person in people], return_inverse=True)[1]
        self.labels: dict[Trait, np.ndarray] = {
            "age": np.array([(person.age, person.age + person.age_span) for person in people], np.float32),
            "gender": np.array([person.gender for person in people]),
            "race": np.array([person.race for person in people]),
        }

    def __len__(self) -> int:
        return len(self.people)


def show_traits(report: Report, people: PeopleSet, rows: np.ndarray, chances: dict[Trait, np.ndarray]) -> None:
    """Each trait's confusion matrix and worst errors. `chances` are those of these rows."""
    for trait, values in chances.items():
        known = (people.labels[trait][rows] != UNKNOWN).reshape(len(rows), -1)[:, 0]
        labels, faces = people.labels[trait][rows[known]], people.crops[rows[known]]
        if trait == "age":
            _show_ages(report, labels.mean(axis=1), age_quantile(values[known]), faces)
        else:
            report.classes(trait, CLASS_NAMES[trait], labels, values[known], faces)


def _show_ages(report: Report, truth: np.ndarray, ages: np.ndarray, faces: np.ndarray) -> None:
    report.confusion("age", BUCKETS, bucket_of(truth), bucket_of(ages))
    report.worst("age", abs(ages - truth), lambda i: ([faces[i]], f"labelled {truth[i]:.0f}; estimated {ages[i]}"))
