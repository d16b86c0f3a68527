"""The names of a face's estimates: one vector of probabilities that captions, `analyze` and search all read.

An estimate is NaN where it is unknown, as the mouth is behind a mask. Functions take estimates [..., SIZE].
"""

from itertools import pairwise

import numpy as np

from captionface.text import attributes

EXTRA_NAMES = (
    *("Long_Hair", "Short_Hair", "Red_Hair", "White_Hair", "Blue_Eyes", "Brown_Eyes", "Green_Eyes"),
    *("Sunglasses", "Face_Mask"),
)
ATTRIBUTE_NAMES = (*attributes.NAMES, *EXTRA_NAMES)
EXPRESSION_NAMES = ("angry", "disgust", "fear", "sad", "neutral", "happy", "surprise")  # FER2013's classes
AGE_EDGES = np.array([0, 2, 3, 6, 10, 13, 16, 20, 25, 30, 35, 40, 45, 50, 55, 60, 70, 80, 100])  # a bin holds its lower
AGE_NAMES = tuple(f"age_{low}-{high - 1}" for low, high in pairwise(AGE_EDGES))

NAMES = (*ATTRIBUTE_NAMES, *EXPRESSION_NAMES, *AGE_NAMES)
SIZE = len(NAMES)
INDEX = {name: index for index, name in enumerate(NAMES)}

CELEBA = slice(0, len(attributes.NAMES))
ATTRIBUTES = slice(0, len(ATTRIBUTE_NAMES))  # each is a probability of its own
EXPRESSIONS = slice(ATTRIBUTES.stop, ATTRIBUTES.stop + len(EXPRESSION_NAMES))  # these add up to 1
AGES = slice(EXPRESSIONS.stop, SIZE)  # and so do these

YOUNG_BELOW = 40  # "Young" is the probability of an age below this
SURE_OF_GENDER = 0.85  # below this probability, a caption says "person"
COVERAGE = 0.8  # of an age's interval


def padded(estimates: np.ndarray) -> np.ndarray:
    """Extend CelebA's 40 estimates [..., 40] to whole float32 vectors, in which the rest is unknown."""
    whole = np.full((*estimates.shape[:-1], SIZE), np.nan, np.float32)
    whole[..., : estimates.shape[-1]] = estimates
    return whole


def age_probability(estimates: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the probability of an age from `low` up to but not including `high`. A bin's ages are equally likely."""
    inside = np.diff(AGE_EDGES.clip(low, high)) / np.diff(AGE_EDGES)
    return estimates[..., AGES] @ inside.astype(np.float32)


def age(estimates: np.ndarray, quantile: float = 0.5) -> np.ndarray:
    """Return a quantile of the age in whole years, as floats. The median is the age that `analyze` states."""
    bins = estimates[..., AGES].astype(np.float32)
    passed = ((quantile - (bins.cumsum(axis=-1) - bins)) / bins.clip(1e-9)).clip(0, 1)
    return np.floor(passed @ np.diff(AGE_EDGES))


def age_interval(estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and highest age of the central interval that holds COVERAGE of the probability."""
    return age(estimates, (1 - COVERAGE) / 2), age(estimates, (1 + COVERAGE) / 2)


def gender(estimates: np.ndarray, sure: float = SURE_OF_GENDER) -> np.ndarray:
    """Return "male" or "female" where its probability reaches `sure`, and else "unsure".

    `analyze` states the likelier one (`sure=0.5`) together with its probability.
    """
    male = estimates[..., INDEX["Male"]]
    return np.select([male >= sure, 1 - male >= sure], ["male", "female"], "unsure")
