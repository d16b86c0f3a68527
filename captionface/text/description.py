"""A description as a query: whether faces fit it and how well, by their estimates."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from captionface.errors import DescriptionError
from captionface.text import scoring, vocabulary
from captionface.text.attributes import PRESENT
from captionface.text.conditions import (
    NOTHING,
    YOUNG,
    Aged,
    AllOf,
    AnyOf,
    Condition,
    Has,
    Named,
    all_of,
    any_of,
    conjuncts,
    statements_in,
)
from captionface.text.extraction import STATED_NAMES, in_celeba, states_of
from captionface.text.parser import Reading, read
from captionface.text.scoring import Faces
from captionface.text.words import Names

MAX_LENGTH = 5000
CHILDHOOD = frozenset(range(18))  # CelebA has next to no children, so its "Young" says nothing of these ages
WORDS_FOR_YOUNG = {"young", "youthful", "younger"}
CHUNK = 1 << 15  # faces that are scored at once

NamedRows = Mapping[str, np.ndarray]


def read_query(text: str, names: Names | None = None) -> Reading:
    """Read a text that a user typed.

    Raises:
        DescriptionError: If it is longer than MAX_LENGTH characters.
    """
    if len(text) > MAX_LENGTH:
        raise DescriptionError(f"{text[:40]!r}...: longer than {MAX_LENGTH:,} characters")
    return read(text, names)


def without_race(text: str, reading: Reading) -> str:
    """Return the text without its words about race, for a text encoder."""
    return re.sub(r"[^\W_]+", lambda word: "" if word[0] in reading.race else word[0], text)


@dataclass(frozen=True)
class Description:
    """What a text asks of a face.

    The methods answer for each row of `estimates` [faces, vocabulary.SIZE]. A face that has only CelebA's 40, in a
    narrower array or with the rest unknown, is held against `coarse`. Their `named` gives the rows of each person.

    Attributes:
        condition: What must hold.
        ignored: The words that were not used.
    """

    condition: Condition
    ignored: tuple[str, ...] = ()

    @classmethod
    def read(cls, text: str) -> Description | None:
        """Read a text by `read_query`, and return None if it states nothing."""
        return cls.of(read_query(text))

    @classmethod
    def of(cls, reading: Reading) -> Description | None:
        """Return the description that was read, or None if it states nothing."""
        return cls(reading.condition, reading.ignored) if reading.parts else None

    def __str__(self) -> str:
        return str(self.condition)

    @property
    def understood(self) -> dict[str, bool]:
        """The attributes and expressions that are stated, or that follow. Alternatives are not among them."""
        states = states_of(conjuncts(self.condition))
        return {STATED_NAMES[index]: bool(states[index] == PRESENT) for index in np.flatnonzero(states)}

    @property
    def people(self) -> set[str]:
        """The people who are named."""
        return {statement.person for statement in statements_in(self.condition) if isinstance(statement, Named)}

    @cached_property
    def share_used(self) -> float:
        """The share of the words, grammar aside, that were used. No face scores above it."""
        used = len({word for statement in statements_in(self.condition) for word in statement.words})
        return used / (used + len(self.ignored))

    @cached_property
    def coarse(self) -> Description | None:
        """The description in CelebA's 40 attributes. None if nothing is left of it, or if it asks for a child."""
        if (condition := _in_celeba(self.condition)) is None or condition == NOTHING:
            return None
        named = {*self.ignored, *(word for statement in statements_in(condition) for word in statement.words)}
        return Description(condition, self.ignored + tuple(word for word in self.beyond_celeba if word not in named))

    @property
    def beyond_celeba(self) -> tuple[str, ...]:
        """The words that CelebA's 40 attributes cannot wholly check."""
        words: list[str] = []
        for one in statements_in(self.condition):
            if isinstance(one, Aged):  # "young" is checked, and "man" as far as it can be
                young = _says_only_young(one) and not one.years <= CHILDHOOD
                checked = one.implied if in_celeba(one) is None else young
            else:
                checked = isinstance(one, Named) or in_celeba(one) == one
            words += [] if checked else [word for word in one.words if word[0].isalnum()]
        return tuple(dict.fromkeys(words))

    def allows(self, estimates: np.ndarray, named: NamedRows | None = None) -> np.ndarray:
        """Tell which faces have neither another name nor anything that the description denies."""
        return self._answers(lambda one, faces: scoring.allows(one.condition, faces), True, estimates, named)

    def fits(self, estimates: np.ndarray, named: NamedRows | None = None) -> np.ndarray:
        """Tell which faces fit, by `scoring.fits`."""
        return self._answers(lambda one, faces: scoring.fits(one.condition, faces), False, estimates, named)

    def scores(self, estimates: np.ndarray, named: NamedRows | None = None) -> np.ndarray:
        """Return float32 scores from 0 to `share_used`, which are 0 for a face that does not fit."""

        def score(one: Description, faces: Faces) -> np.ndarray:
            return one.share_used * scoring.scores(one.condition, faces)

        return self._answers(score, np.float32(0), estimates, named)

    def best(
        self, estimates: np.ndarray, count: int, among: np.ndarray | bool = True, named: NamedRows | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and scores of at most `count` faces that fit, the best first, of those that `among` marks."""
        scores = self.scores(estimates, named)
        rows = np.flatnonzero((scores > 0) & among)
        if len(rows) > count:  # only those that reach the last place are sorted
            rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
        rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]
        return rows, scores[rows]

    def applied(self, estimates: np.ndarray) -> np.ndarray:
        """Return one face's estimates with the statements in place of those that they are about."""
        stated, states = vocabulary.padded(estimates), states_of(conjuncts(self.condition))
        stated[np.flatnonzero(states)] = states[states != 0] == PRESENT
        if (felt := states[vocabulary.EXPRESSIONS] == PRESENT).any():
            stated[vocabulary.EXPRESSIONS] = felt / felt.sum()
        for age in conjuncts(self.condition):
            if isinstance(age, Aged) and age.years and not age.implied and not scoring.is_coarse(stated):
                bins = scoring.share_of_bins(age.years) * (stated[vocabulary.AGES] + scoring.FLOOR)
                stated[vocabulary.AGES] = bins / bins.sum()
        return stated[: len(estimates)].astype(estimates.dtype)

    def _answers(
        self,
        answer: Callable[[Description, Faces], np.ndarray],
        default: bool | np.float32,
        estimates: np.ndarray,
        named: NamedRows | None,
    ) -> np.ndarray:
        answers = np.full(len(estimates), default)
        for start in range(0, len(estimates), CHUNK):
            old = scoring.is_coarse(estimates[start : start + CHUNK])
            for description, rows in ((self, np.flatnonzero(~old)), (self.coarse, np.flatnonzero(old))):
                if description and len(rows):
                    answers[start + rows] = answer(description, Faces(estimates, start + rows, named or {}))
        return answers


def _in_celeba(condition: Condition) -> Condition | None:
    """Return what CelebA's attributes can check of a condition, or None if no face may be said to fit it."""
    if isinstance(condition, AllOf | AnyOf):
        parts = [part for part in map(_in_celeba, condition.parts) if part is not None]
        if isinstance(condition, AnyOf):
            return any_of(parts) if parts else None
        return all_of(parts) if len(parts) == len(condition.parts) else None
    if isinstance(condition, Named):
        return condition
    if isinstance(condition, Aged) and condition.years <= CHILDHOOD and not _says_only_young(condition):
        return None  # but people write "a young girl" of a woman of twenty too
    follows = in_celeba(condition)
    if isinstance(condition, Aged) and condition.denied and condition.years > YOUNG:  # "not old"
        follows = Has("Young")
    return replace(follows, words=condition.words, denied=condition.denied) if follows else NOTHING


def _says_only_young(age: Aged) -> bool:
    return {word.lower() for word in age.words} <= WORDS_FOR_YOUNG


def precedence(scores: np.ndarray, match: np.ndarray, fits: np.ndarray | bool) -> np.ndarray:
    """Return the order of a face's hits, the highest first: matches that fit the description, other matches, the rest.

    A description is too weak a witness to outvote the face, so it only sorts the photos of the person who was found.
    """
    return scores + 2 * match + 2 * (match & fits)
