"""Read attributes, an expression and an age from a caption, as arrays that can be compared with labels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from captionface.text import vocabulary
from captionface.text.attributes import ABSENT, NAMES, NOT_MENTIONED, PRESENT
from captionface.text.conditions import YEARS, YOUNG, Aged, Condition, Has, all_of
from captionface.text.parser import read

STATED_NAMES = vocabulary.NAMES[: vocabulary.EXPRESSIONS.stop]
# What CelebA's 40 attributes can say of a face that has one of the others.
IN_CELEBA = {
    "Sunglasses": Has("Eyeglasses"),
    "White_Hair": Has("Gray_Hair"),
    "happy": Has("Smiling"),
    **dict.fromkeys(("angry", "disgust", "fear", "sad", "neutral"), Has("Smiling", present=False)),
}


class Statement(NamedTuple):
    """One statement about one of CelebA's attributes.

    Attributes:
        name: The attribute.
        state: PRESENT or ABSENT.
        denied: Whether it was said by a negation.
    """

    name: str
    state: int
    denied: bool


class Extracted(NamedTuple):
    """All that a caption states.

    Attributes:
        states: int8 [56], PRESENT, ABSENT or NOT_MENTIONED for each attribute and expression, in the order of
            `vocabulary.NAMES`. The first 40 are those of `extract`.
        ages: The lowest and the highest age that it allows, or None if it states no age, or two that disagree.
            "Man" and "woman" state none.
    """

    states: np.ndarray
    ages: tuple[int, int] | None


def extract(caption: str) -> np.ndarray:
    """Read CelebA's 40 attributes from a caption.

    Returns:
        int8 [40]: PRESENT, ABSENT or NOT_MENTIONED. An attribute that is stated both ways, or only as one of several
        alternatives, counts as not mentioned.
    """
    return extract_all(caption).states[vocabulary.CELEBA]


def extract_all(caption: str) -> Extracted:
    """Read the whole vocabulary from a caption, by the rules of `extract`.

    Args:
        caption: English text.

    Returns:
        The states of the attributes, and the range of ages if one is stated.
    """
    parts = read(caption).parts
    age = all_of(part for part in parts if isinstance(part, Aged))
    years = age.years if isinstance(age, Aged) and not (age.implied and max(YEARS) in age.years) else ()
    return Extracted(states_of(parts), (min(years), max(years)) if years else None)


def states_of(parts: Iterable[Condition]) -> np.ndarray:
    """Return the `states` of `Extracted` for conditions that all hold."""
    states = np.full(len(STATED_NAMES), NOT_MENTIONED, np.int8)
    for stated in {one for part in parts for one in (part, in_celeba(part)) if isinstance(one, Has)}:
        states[vocabulary.INDEX[stated.name]] += PRESENT if stated.present else ABSENT
    return states


def statements(caption: str) -> list[Statement]:
    """Return every statement about one of CelebA's attributes, repeats and contradictions included."""
    found = ((in_celeba(part), part) for part in read(caption).parts if isinstance(part, Has | Aged))
    return [Statement(one.name, PRESENT if one.present else ABSENT, part.denied) for one, part in found if one]


def in_celeba(condition: Condition) -> Has | None:
    """Return what follows from a statement for CelebA's 40 attributes, if anything does."""
    if isinstance(condition, Has):
        return condition if condition.name in NAMES else IN_CELEBA.get(condition.name) if condition.present else None
    if isinstance(condition, Aged) and condition.years:
        young = condition.years <= YOUNG
        return Has("Young", young) if young or condition.years.isdisjoint(YOUNG) else None
    return None
