"""A description held against a gallery: its names, its faces' estimates, and what could not be used."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from captionface.errors import DescriptionError
from captionface.gallery.index import Part
from captionface.gallery.record import Record
from captionface.text.conditions import statements_in
from captionface.text.description import Description, NamedRows, read_query, without_race
from captionface.text.words import Names

KNOWN = "such as age, gender, hair, a beard, glasses, a hat, a mask, an expression, or a name in the gallery"
NO_RACE = "Race and skin colour are never searched"
REBUILD = "captionface index rebuild adds the other estimates"


@dataclass(frozen=True)
class Interpretation:
    """How a query's text was read.

    Attributes:
        understood: The attributes that it states, present or absent. Alternatives are not among them.
        reading: All that is checked, in words, or "" if nothing is.
        ignored: The words that were not used.
        notes: Sentences on race, and on faces of release 0.1.0, which have fewer estimates.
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
            raise DescriptionError(". ".join([cause, *described.interpretation([]).notes]))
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
        """Say how the text is read, and what of it cannot be checked on those of the faces that 0.1.0 embedded."""
        whole, notes = self._description, [NO_RACE] if self.reading.race else []
        if words := whole.beyond_celeba:
            old, total = (sum(counts) for counts in zip((0, 0), *(part.coarse_of_all for part in parts), strict=True))
            phrases = (" ".join(filter(words.__contains__, one.words)) for one in statements_in(whole.condition))
            quoted = ", ".join(f'"{phrase}"' for phrase in dict.fromkeys(phrases) if phrase)
            effect = f"{quoted} is checked on them only roughly or not at all" if whole.coarse else "they are left out"
            if old:
                notes.append(f"{old:,} of {total:,} faces have only the 40 estimates of 0.1.0, so {effect}; {REBUILD}")
            if old == total > 0 and whole.coarse:
                whole = whole.coarse
        return Interpretation(whole.understood, str(whole), list(whole.ignored), notes)

    def _named(self, ids: np.ndarray) -> NamedRows:
        return {
            person: np.isin(ids, self._record.members(self._record.person_named(person) or 0))
            for person in self._description.people
        }
