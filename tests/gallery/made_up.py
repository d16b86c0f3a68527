"""Made-up people, whose faces are far more alike than any two people's."""

import copy
from dataclasses import replace

import numpy as np

from tests.synthetic import made_up, vector_of


def without_cohort(model):
    plain = copy.copy(model)
    plain.thresholds = replace(model.thresholds, cohort=None)
    return plain


def face_of(person, number):
    vector = vector_of(10**7 + person) + 0.35 * vector_of(2 * 10**7 + number)
    return vector / np.linalg.norm(vector)


def photo_of(model, number, *people):
    """A photo with a face of each of the people, from left to right."""
    embedded = made_up(model, [number] * len(people))
    vectors = np.stack([face_of(person, 100 * number + row) for row, person in enumerate(people)])
    boxes = embedded.boxes + np.float32([20, 0, 20, 0]) * np.arange(len(people), dtype=np.float32)[:, None]
    return replace(embedded, embeddings=vectors, boxes=boxes, faces_in_image=[len(people)] * len(people))


def portraits(model, people, first=0):
    """A photo for each entry of `people`."""
    embedded = made_up(model, range(first, first + len(people)))
    return replace(embedded, embeddings=np.stack([face_of(p, 100 * n) for n, p in enumerate(people, first)]))


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
