"""A description held against a gallery: its names, its faces' estimates, and what could not be used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from captionface.errors import DescriptionError
from captionface.gallery.index import Part
from captionface.gallery.record import Record
from captionface.text.description import Description, NamedRows, read_query, without_race
from captionface.text.scoring import is_coarse
from captionface.text.words import Names

KNOWN = "such as age, gender, hair, eyes, a beard, glasses, a hat, a mask, an expression, or a name in the gallery"
NO_RACE = "Race and skin colour are never searched"


@dataclass(frozen=True)
class Interpretation:
    """How a query's text was read.

    Attributes:
        understood: The attributes that it states, present or absent. Alternatives are not among them.
        reading: All that it states, in words, or "" if it states nothing.
        ignored: The words that were not used.
        notes: Sentences that say why, where race or an old gallery is the cause.
    """

    understood: dict[str, bool] = field(default_factory=dict)
    reading: str = ""
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def explanation(reading: str, ignored: Sequence[str], notes: Sequence[str]) -> str:
    """Return the fields of an Interpretation as sentences for a person."""
    sentences = [f"Read as: {reading}" if reading else "The text states nothing that can be searched"]
    sentences += [f"Not used: {', '.join(ignored)}"] if ignored else []
    return " ".join(f"{sentence}." for sentence in [*sentences, *notes])


class Describer:
    """Reads the texts of one search, with the names that the gallery holds when the first is read."""

    def __init__(self, record: Record) -> None:
        self._record = record

    @cached_property
    def _names(self) -> Names:
        with self._record.reading():
            return Names(self._record.column("SELECT name FROM people WHERE name NOTNULL"))

    def read(self, text: str, alone: bool) -> Described:
        """Read a query's text.

        Args:
            text: What the user typed.
            alone: Whether the query has no photo.

        Raises:
            DescriptionError: If the text is too long, or is alone and states nothing.
        """
        described = Described(self._record, text, self._names)
        if alone and not described:
            race = f". {NO_RACE}" if described.reading.race else ""
            raise DescriptionError(f"{text!r}: states nothing that the model knows of faces, {KNOWN}{race}")
        return described


class Described:
    """One text and a gallery's faces. It is false if the text states nothing.

    Call its methods while the record is being read. They answer for faces with these `ids` and `estimates`.
    """

    def __init__(self, record: Record, text: str, names: Names) -> None:
        self._record, self._text = record, text
        self.reading = read_query(text, names)
        self._description = Description(self.reading.condition, self.reading.ignored)

    def __bool__(self) -> bool:
        return bool(self.reading.parts)

    @property
    def caption(self) -> str | None:
        """The text to fuse into a query photo's vector, which has no word about race. None if it states nothing."""
        return without_race(self._text, self.reading) if self else None

    def allows(self, ids: np.ndarray, estimates: np.ndarray) -> np.ndarray:
        """Tell which faces have neither another name nor anything that the text denies."""
        return self._description.allows(estimates, self._named(ids))

    def fits(self, ids: np.ndarray, estimates: np.ndarray) -> np.ndarray:
        """Tell which faces fit the text."""
        return self._description.fits(estimates, self._named(ids))

    def best(self, parts: Sequence[Part], count: int) -> dict[int, float]:
        """Return the scores of at most `count` faces that fit, by their ids, the best first."""
        found: dict[int, float] = {}
        for part in parts:
            rows, scores = self._description.best(part.attributes, count, part.alive, self._named(part.ids))
            found |= zip(part.ids[rows].tolist(), scores.tolist(), strict=True)
        return {face: found[face] for face in sorted(found, key=lambda face: -found[face])[:count]}

    def interpretation(self, parts: Sequence[Part]) -> Interpretation:
        """Say how the text is read for the faces of these parts, of which some may come from release 0.1.0."""
        description, notes = self._description, [NO_RACE] if self.reading.race else []
        if lost := description.beyond_celeba:
            old = sum(np.count_nonzero(is_coarse(part.attributes) & part.alive) for part in parts)
            if old:
                outcome = "" if description.coarse else ", so none of them is listed"
                notes.append(
                    f"{old:,} of the faces {'has' if old == 1 else 'have'} only the 40 estimates of release 0.1.0, "
                    f'which cannot check "{" ".join(lost)}"{outcome}; captionface index rebuild adds the rest'
                )
            if old and old == sum(np.count_nonzero(part.alive) for part in parts):
                description = description.coarse or Description(description.condition, description.ignored + lost)
        return Interpretation(description.understood, str(description), list(description.ignored), notes)

    def _named(self, ids: np.ndarray) -> NamedRows:
        return {
            person: np.isin(ids, self._record.members(self._record.person_named(person) or 0))
            for person in self._description.people
        }
