"""What a text says of a face: statements, joined by "and" and "or". Only statements are ever negated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from captionface.text import vocabulary
from captionface.text.attributes import in_words

YEARS = frozenset(range(int(vocabulary.AGE_EDGES[-1])))
YOUNG = frozenset(range(vocabulary.YOUNG_BELOW))
EXPRESSIONS_IN_WORDS = {"disgust": "disgusted", "fear": "afraid", "surprise": "surprised"}


@dataclass(frozen=True, kw_only=True)
class Stated:
    """How a statement was made. Two statements are equal however they were made.

    Attributes:
        words: The words of the text that make it, as they were typed.
        denied: Whether it was said by a negation: "no glasses", "without a beard".
        implied: Whether it only comes with another statement, as adulthood does with "man".
    """

    words: tuple[str, ...] = field(default=(), compare=False)
    denied: bool = field(default=False, compare=False)
    implied: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Has(Stated):
    """The face has, or lacks, an attribute or an expression of `vocabulary.NAMES`."""

    name: str
    present: bool = True

    def __str__(self) -> str:
        if self.name in vocabulary.EXPRESSION_NAMES:
            return ("" if self.present else "not ") + EXPRESSIONS_IN_WORDS.get(self.name, self.name)
        return in_words(self.name, self.present)


@dataclass(frozen=True)
class Aged(Stated):
    """The face's age, in whole years, is one of these."""

    years: frozenset[int]

    @property
    def ranges(self) -> list[tuple[int, int]]:
        """The first and last year of each unbroken run of years."""
        runs = groupby(enumerate(sorted(self.years)), lambda pair: pair[1] - pair[0])
        return [(run[0][1], run[-1][1]) for run in (list(pairs) for _, pairs in runs)]

    def __str__(self) -> str:
        spans = [f"{low} and over" if high == max(YEARS) else f"{low} to {high}" for low, high in self.ranges]
        return f"aged {' or '.join(spans)}" if spans else "two ages at once"


@dataclass(frozen=True)
class Named(Stated):
    """The face has, or lacks, this name in the gallery."""

    person: str
    present: bool = True

    def __str__(self) -> str:
        return f"{'' if self.present else 'not '}named {self.person}"


@dataclass(frozen=True)
class AllOf:
    """Every part holds."""

    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        return ", ".join(f"({part})" if isinstance(part, AnyOf) else str(part) for part in self.parts)


@dataclass(frozen=True)
class AnyOf:
    """At least one part holds."""

    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        return " or ".join(f"({part})" if isinstance(part, AllOf) else str(part) for part in self.parts)


Statement = Has | Aged | Named
Condition = Statement | AllOf | AnyOf
NOTHING = AllOf(())  # what a text says that says nothing


def all_of(parts: Iterable[Condition]) -> Condition:
    """Join conditions by "and", without nesting or repeats, and with their ages intersected."""
    return _joined(AllOf, parts)


def any_of(parts: Iterable[Condition]) -> Condition:
    """Join conditions by "or", likewise. An alternative that says nothing is left out."""
    return _joined(AnyOf, (part for part in parts if part != NOTHING))


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """Return the parts that must all hold."""
    return condition.parts if isinstance(condition, AllOf) else (condition,)


def statements_in(condition: Condition) -> Iterator[Statement]:
    """Yield every statement, alternatives included."""
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from statements_in(part)
    else:
        yield condition


def negated(condition: Condition) -> Condition:
    """Return the opposite, by De Morgan's laws. What was only implied is dropped: "not a man" is no child."""
    if isinstance(condition, AllOf):
        return any_of(map(negated, condition.parts))
    if isinstance(condition, AnyOf):
        return all_of(map(negated, condition.parts))
    if condition.implied:
        return NOTHING
    if isinstance(condition, Aged):
        return replace(condition, years=YEARS - condition.years, denied=True)
    return replace(condition, present=not condition.present, denied=True)


def _both(first: Aged, second: Aged) -> frozenset[int]:
    """Return the ages that both allow. An implied age gives way to a stated one: "a girl of 25"."""
    if first.implied != second.implied and first.years.isdisjoint(second.years):
        return (second if first.implied else first).years
    return first.years & second.years


def _joined(kind: type[AllOf | AnyOf], parts: Iterable[Condition]) -> Condition:
    distinct: dict[object, Condition] = {}
    for whole in parts:
        for part in whole.parts if isinstance(whole, kind) else (whole,):
            key = Aged if isinstance(part, Aged) else part
            if isinstance(part, Stated) and isinstance(earlier := distinct.get(key), Stated):
                outright = [one for one in (earlier, part) if not one.implied] or [earlier, part]
                words = tuple(dict.fromkeys(word for one in outright for word in one.words))
                denied, implied = earlier.denied or part.denied, earlier.implied and part.implied
                if isinstance(part, Aged) and isinstance(earlier, Aged):
                    part = Aged(_both(earlier, part) if kind is AllOf else earlier.years | part.years)
                part = replace(part, words=words, denied=denied, implied=implied)
            distinct[key] = part
    joined = tuple(distinct.values())
    return joined[0] if len(joined) == 1 else kind(joined) if joined else NOTHING
