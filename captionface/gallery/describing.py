"""A description held against a gallery: its names, its faces' estimates, and what could not be used."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from captionface.errors import DescriptionError
from captionface.gallery.index import Part
from captionface.gallery.record import Record
from captionface.text.conditions import NOTHING, statements_in
from captionface.text.description import Description, NamedRows, read_query, without_race
from captionface.text.words import Names

KNOWN = "such as gender, young or old, hair colour, a beard, glasses, a hat, a smile, or a name in the gallery"
NO_RACE = "Race and skin colour are never searched"
NO_CHILD = "The model cannot tell a child from a young adult"


@dataclass(frozen=True)
class Interpretation:
    """How a query's text was read.

    Attributes:
        understood: The attributes that it states, present or absent. Alternatives are not among them.
        reading: All that is checked, in words, or "" if nothing is.
        ignored: The words that were not used.
        notes: Sentences on race, and on what the model's 40 attributes cannot check.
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
            DescriptionError: If the text is too long, or is alone and states nothing that can be checked.
        """
        described = Described(self._record, text, self._names)
        if alone and not described:
            cause = f"{text!r}: states nothing that the model knows of faces, {KNOWN}"
            raise DescriptionError(". ".join([cause, *described.interpretation.notes]))
        return described


class Described:
    """One text and a gallery's faces. It is false if the text states nothing that can be checked.

    Call its methods while the record is being read. They answer for faces with these `ids` and `estimates`.
    """

    def __init__(self, record: Record, text: str, names: Names) -> None:
        self._record, self._text = record, text
        self.reading = read_query(text, names)
        self._description = Description(self.reading.condition, self.reading.ignored)

    def __bool__(self) -> bool:
        return bool(self._description.coarse) or self._description.asks_for_child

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

    @cached_property
    def interpretation(self) -> Interpretation:
        """How the text is read for a gallery's faces, which have CelebA's 40 estimates."""
        whole, notes = self._description, [NO_RACE] if self.reading.race else []
        if whole.asks_for_child:
            return Interpretation(whole.understood, str(whole), list(whole.ignored), [*notes, NO_CHILD])
        used = whole.coarse or Description(NOTHING, whole.ignored + whole.beyond_celeba)
        for verb, unused in (("has no estimate for", True), ("checks only roughly", False)):
            words = {word for word in whole.beyond_celeba if (word in used.ignored) == unused}
            phrases = (" ".join(filter(words.__contains__, one.words)) for one in statements_in(whole.condition))
            if quoted := [f'"{phrase}"' for phrase in dict.fromkeys(phrases) if phrase]:
                notes.append(f"The model {verb} {', '.join(quoted)}")
        return Interpretation(used.understood, str(used), list(used.ignored), notes)

    def _named(self, ids: np.ndarray) -> NamedRows:
        return {
            person: np.isin(ids, self._record.members(self._record.person_named(person) or 0))
            for person in self._description.people
        }
