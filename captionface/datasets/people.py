"""A photo that is labelled with an age, a gender or a race."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

UNKNOWN = -1


@dataclass(frozen=True)
class Person:
    path: Path
    identity: int | str
    age: int = UNKNOWN  # in years
    gender: int = UNKNOWN  # an index into GENDERS
    race: int = UNKNOWN  # an index into RACES
    age_span: int = 0  # how many years older they may be, where the label is a range
