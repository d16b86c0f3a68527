"""Split a text into the parser's words: names are found, typing errors mended, and phrases and ages made one word."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import NamedTuple

from captionface.text import ages, lexicon
from captionface.text.tagger import dictionary

NAME = "@name"  # the text of a word that is a person's name
STOPS = frozenset(".;!?\n")
MAX_NAME_WORDS = 8
TYPO_LENGTHS = range(4, 21)  # a shorter word is a slip away from too many others
_TOKEN = re.compile(
    r"\b(?:w/o\b|w/|and/or\b|y/o\b|y\.o\b\.?|(?:k?n95|ffp2)\b)|[0-9]0['’]?s\b|[0-9]+(?:\.[0-9]\b)?"
    r"|(?<=[0-9s]) ?[-–] ?(?=[0-9])|[^\W0-9_]+(?:['’][^\W0-9_]+)?|[^\s\-–—_'’\"“”\u2018*]|\n",
    re.IGNORECASE,
)
_OURS = lexicon.CONTENT | lexicon.GRAMMAR | lexicon.RACE | ages.WORDS | ages.NUMBERS.keys()
_DESCRIBED = lexicon.CONTENT - lexicon.QUALITIES.keys()
_Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]


class Word(NamedTuple):
    """One word for the parser.

    Attributes:
        text: Its plain form, in lower case and without accents.
        typed: The words of the text that it stands for.
        people: If it is a name, everyone who is called so.
    """

    text: str
    typed: tuple[str, ...]
    people: tuple[str, ...] = ()


class Names:
    """The names that a text may hold. Case, accents and punctuation are ignored, and one word of a name is enough.

    Args:
        names: The people of a gallery.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for name in sorted(names):
            words = tuple(word.text for word in _split(name) if word.text not in STOPS)
            self._whole[words].append(name)
            for word in set(words) - _OURS:
                if len(word) > 2 and word.isalpha():
                    self._by_word[word].append(name)

    def marked(self, words: Sequence[Word]) -> list[Word]:
        """Return the words, with each name as one of them."""
        marked, start = [], 0
        while start < len(words):
            length, people = self._longest(words[start : start + 2 * MAX_NAME_WORDS])
            marked.append(Word(NAME, _typed(words[start : start + length]), tuple(people)) if people else words[start])
            start += length
        return marked

    def _longest(self, words: Sequence[Word]) -> tuple[int, Sequence[str]]:
        first, following = words[0].text, words[1].text if len(words) > 1 else ""
        for length in range(len(words), 1, -1):
            people = self._whole.get(tuple(word.text for word in words[:length] if word.text not in STOPS))
            if people and STOPS.isdisjoint((first, words[length - 1].text)):
                return length, people
        # Someone may be called Ginger or Grandma, but "ginger hair" is hair.
        if first in lexicon.GRAMMAR or (first in lexicon.CONTENT and following in _DESCRIBED):
            return 1, ()
        return 1, self._whole.get((first,)) or self._by_word.get(first, ())


def sentences(text: str, names: Names | None = None) -> list[tuple[Word, ...]]:
    """Split a text into sentences of words, with its names marked."""
    words, found = _split(text), list[list[Word]]([[]])
    for word in names.marked(words) if names else words:
        if word.text in STOPS:
            found.append([])
        else:
            found[-1].append(word)
    return [tuple(sentence) for sentence in found if sentence]


def normalised(sentence: Sequence[Word]) -> list[Word]:
    """Mend a sentence's typing errors, and rewrite its phrases and ages as single words."""
    words = [word._replace(text=_spelt(word.text, word.typed[0].istitle())) for word in sentence]
    words = [word._replace(text=ages.NUMBERS.get(word.text, word.text)) for word in words]
    phrases, age_patterns = _rules()
    words = _rewritten(words, phrases)
    return _rewritten(words, age_patterns) if any(word.text[0].isdigit() for word in words) else words


def _split(text: str) -> list[Word]:
    return [word for typed in _TOKEN.findall(unicodedata.normalize("NFC", text)) for word in _plain(typed)]


@lru_cache(maxsize=1 << 14)
def _plain(typed: str) -> tuple[Word, ...]:
    """Return the plain words for one typed word, of which a contraction has two."""
    if typed in STOPS:
        return (Word(typed, (typed,)),)
    if typed.strip() in ("-", "–"):  # between two numbers
        return (Word("to", ("-",)),)
    text = unicodedata.normalize("NFKD", typed.casefold().replace("’", "'"))
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    text = re.sub(r"^(he|she|it|who|they)'(s|re)$", r"\1 is", re.sub(r"(?<=n)'(?=t$)|(?<=0)'(?=s$)", "", text))
    text = lexicon.SPELLINGS.get(text, text.removesuffix("'s"))
    return tuple(Word(word, (typed,)) for word in text.split())


def _typed(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(typed for word in words for typed in word.typed))


@cache
def _rules() -> tuple[list[_Rule], list[_Rule]]:
    def whole_words(pattern: str) -> re.Pattern[str]:
        return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)", re.ASCII)

    phrases: list[_Rule] = [(whole_words(pattern), new) for pattern, new in lexicon.PHRASES.items()]
    return phrases, [(whole_words(pattern), new) for pattern, new in ages.PATTERNS.items()]


def _rewritten(words: list[Word], rules: Iterable[_Rule]) -> list[Word]:
    """Apply each rule in turn. A new word remembers the typed words that it replaces."""
    text = " ".join(word.text for word in words)
    for pattern, new in rules:
        if not pattern.search(text):
            continue
        result, done, position = list[Word](), 0, 0  # the words, and the characters, that are dealt with
        for found in pattern.finditer(text):
            first = done + text.count(" ", position, found.start())
            end = first + found[0].count(" ") + 1
            replacement = found.expand(new) if isinstance(new, str) else new(found)
            result += words[done:first] + [Word(word, _typed(words[first:end])) for word in replacement.split()]
            done, position = end, found.end() + 1
        words = result + words[done:]
        text = " ".join(word.text for word in words)
    return words


@lru_cache(maxsize=1 << 14)
def _spelt(word: str, capitalised: bool) -> str:
    """Return the word of ours that an unknown word is one slip away from, or else the word itself."""
    if word in _OURS or len(word) not in TYPO_LENGTHS or not word.isalpha():
        return word
    near = {ours for key in _shortened(word) for ours in _by_shortened().get(key, ()) if ours[0] == word[0]}
    # The dictionary comes from real text, and has a few slips of its own, such as "litle".
    doubled = {word[: place + 1] + word[place:] for place in range(len(word))} & near
    if doubled and len(word) > TYPO_LENGTHS.start:
        return min(doubled)
    if not near or word in _in_phrases() or word in dictionary() or (capitalised and word.title() in dictionary()):
        return word
    # Letters that were only swapped are the likeliest slip.
    return max(sorted(near), key=lambda ours: (sorted(ours) == sorted(word), SequenceMatcher(a=word, b=ours).ratio()))


def _shortened(word: str) -> set[str]:
    """Return a word and each form of it that lacks one letter. Words that are one slip apart share one of these."""
    return {word, *(word[:place] + word[place + 1 :] for place in range(len(word)))}


@cache
def _by_shortened() -> dict[str, list[str]]:
    index = defaultdict(list)
    for word in _OURS - lexicon.FILLERS - lexicon.BREAKS - lexicon.ARTICLES:
        for key in _shortened(word) if len(word) >= TYPO_LENGTHS.start else ():
            index[key].append(word)
    return index


@cache
def _in_phrases() -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", " ".join([*lexicon.PHRASES, *ages.PATTERNS])))
