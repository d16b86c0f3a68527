"""Patterns for ages in numbers: "about 25", "in her late forties", "under five", "60+".

They match words that are joined by single spaces, with numbers in digits. An age is written as one word, "20:29".
"""

import re
from collections.abc import Callable

from captionface.text.conditions import YEARS

OLDEST = max(YEARS)
LEEWAY = 8  # one age stands for those within an eighth of it, since no estimate is exact
PARTS_OF_DECADE = {"early": (0, 3), "mid": (3, 7), "middle": (3, 7), "late": (6, 9), None: (0, 9)}

_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = dict(
    zip(("twent", "thirt", "fort", "fift", "sixt", "sevent", "eight", "ninet"), range(20, 100, 10), strict=True)
)
NUMBERS = {
    **{word: str(number) for number, word in enumerate(f"{_SMALL} eighteen nineteen".split(), 1)},
    **{f"{stem}y": str(tens) for stem, tens in _TENS.items()},
    **{f"{stem}{end}": f"{tens}s" for stem, tens in _TENS.items() for end in ("ies", "ysomething")},
    "hundred": "100",
}
WORDS = {"years", "months", "weeks", "older", "younger", "between", "under", "around", "about", "early", "something"}

_N = r"(1[01]\d|\d\d?)(?:\.\d)?"
_YEARS = r"(?: (?:years?|yrs?|yo|y)(?: olds?| of age)?)"
_AGED = r"(?:(?:aged?|ages) )"
_ABOUT = r"(?:(?:about|around|roughly|approximately|approx|circa|nearly|almost|maybe|~) )"
_DECADE = r"(?:(early|mid|middle|late) )?(?:to (?:mid|late) )?([1-9]0)(?:s| something)"
_NO_MEASURE = r"(?! (?:feet|foot|ft|inch|inches|cm|m|kg|lbs|pounds|people|persons|faces|photos|pictures|px|pixels)\b)"
# A number with no sign of being an age is one only before these: "woman, 35, glasses", but not "2 glasses".
_ENDS = r"(?= (?:,|with|without|and|or|wearing|who|male|female|man|woman)(?!\S)|$)"


def span(low: int, high: int) -> str:
    """Return the word for the ages from `low` to `high`, both included. No estimate tells 0 from 1."""
    low, high = sorted((low, high))
    return f"{min(low, OLDEST)}:{min(max(high, 1), OLDEST)}"


def years_of(word: str) -> frozenset[int] | None:
    """Return the ages that a word written by `span` stands for, or None for another word."""
    found = re.fullmatch(r"(\d+):(\d+)", word)
    return frozenset(range(int(found[1]), int(found[2]) + 1)) if found else None


def _around(age: int) -> str:
    leeway = max(1, round(age / LEEWAY))
    return span(max(0, min(age, OLDEST) - leeway), age + leeway)


def _decades(found: re.Match[str]) -> str:
    """Read "thirties", "mid to late 30s" or "late 20s to early 30s"."""
    last_part, last = (found[3], found[4]) if found[4] else (found[1], found[2])
    if wider := re.search(r"to (mid|late) \d", found[0]):
        last_part = wider[1]
    return span(int(found[2]) + PARTS_OF_DECADE[found[1]][0], int(last) + PARTS_OF_DECADE[last_part][1])


PATTERNS: dict[str, Callable[[re.Match[str]], str]] = {
    r"([2-9])0 ([1-9])": lambda m: m[1] + m[2],  # "forty five"
    rf"(?<!the ){_AGED}?{_DECADE}(?: to {_DECADE})?{_YEARS}?": _decades,
    rf"{_AGED}?{_ABOUT}?{_N} (month|week|day)s?(?: olds?)?(?! ago)": lambda m: _around(
        int(m[1]) // 12 if m[2] == "month" else 0
    ),
    rf"{_AGED}?between (?:the )?(?:ages? (?:of )?)?{_N} (?:and|to) {_N}{_YEARS}?{_NO_MEASURE}": lambda m: span(
        int(m[1]), int(m[2])
    ),
    rf"{_AGED}?{_ABOUT}?{_N} (?:to|or) {_N}{_YEARS}?{_NO_MEASURE}": lambda m: span(int(m[1]), int(m[2])),
    rf"{_AGED}?(?:over|above|past|older than|more than|at least|>) (?:the )?(?:age (?:of )?)?{_N}s?{_YEARS}?"
    rf"{_NO_MEASURE}": lambda m: span(int(m[1]), OLDEST),
    rf"{_AGED}?(?:under|below|younger than|less than|<) (?:the )?(?:age (?:of )?)?{_N}s?{_YEARS}?"
    rf"{_NO_MEASURE}": lambda m: span(0, max(0, int(m[1]) - 1)),
    rf"{_AGED}?(?:at most|up to) {_N}{_YEARS}?{_NO_MEASURE}": lambda m: span(0, int(m[1])),
    rf"{_AGED}?{_N}{_YEARS}? (?:\+|plus|(?:and|or) (?:over|older|above|up)){_YEARS}?": lambda m: span(
        int(m[1]), OLDEST
    ),
    rf"{_AGED}?{_N}{_YEARS}? (?:and|or) (?:under|younger|below)": lambda m: span(0, int(m[1])),
    rf"{_AGED}?{_ABOUT}?{_N}(?:{_YEARS}| ish)(?! ago)": lambda m: _around(int(m[1])),
    rf"(?:{_AGED}{_ABOUT}?|{_ABOUT}|age of ){_N}{_NO_MEASURE}": lambda m: _around(int(m[1])),
    rf"(?<!the )(?<!no )(?!1(?!\S)){_N}{_ENDS}": lambda m: _around(int(m[1])),
}
