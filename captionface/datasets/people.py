"""A photo that is labelled with an age, a gender or a race."""

from dataclasses import dataclass
from pathlib import Path

UNKNOWN = -1


@dataclass(frozen=True)
class Person:
    """One photo and its labels. A label that the data set lacks is UNKNOWN.

    Attributes:
        path: The photo.
        identity: The same for photos that must stay in one split.
        age: In years.
        gender: 0 for male and 1 for female.
        race: An index into UTKFace's five classes.
        age_span: How many years older the person may be, where the label is a range.
    """

    path: Path
    identity: int | str
    age: int = UNKNOWN
    gender: int = UNKNOWN
    race: int = UNKNOWN
    age_span: int = 0
