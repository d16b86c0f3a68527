"""Embedded faces that need no photos, for the tests of a gallery's storage and index."""

import hashlib

import numpy as np

from captionface.fusion.embeddings import DETAILS, Embeddings


def vector_of(number):
    """Most of the energy lies in half the directions, as it does for real faces."""
    vector = np.random.default_rng(number).normal(size=256) * np.repeat([1, 0.15], 128)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def path_of(number):
    return f"/nowhere/photo-{number:07}.jpg"


def made_up(model, numbers):
    """One photo with one face for each number. Every third wears glasses."""
    details = np.zeros(len(numbers), DETAILS)
    details["digest"] = [list(hashlib.sha256(str(number).encode()).digest()) for number in numbers]
    details["attributes"][:, 15] = [0.9 if number % 3 == 0 else 0.1 for number in numbers]
    vectors, boxes = np.stack(list(map(vector_of, numbers))), np.tile(np.float32([0, 0, 9, 9]), (len(numbers), 1))
    count = len(numbers)
    return Embeddings(
        list(map(path_of, numbers)), boxes, vectors, [None] * count, [1] * count, details, model.fingerprint
    )
