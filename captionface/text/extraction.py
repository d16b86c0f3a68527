"""Read CelebA's 40 attributes from a caption."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from captionface.text.attributes import ABSENT, NAMES, NOT_MENTIONED, PRESENT
from captionface.text.lexicon import LINKING_VERBS, MODIFIERS, NEGATIONS, PARTS, PHRASES, TERMS, WITHOUT
from captionface.text.tagger import dictionary, tagged

ADJECTIVES = {word for words in MODIFIERS.values() for word in words}
KNOWN = sorted({*TERMS, *PARTS, *ADJECTIVES})
TERM_ADJECTIVES = {"bald", "balding", "smiling", "grinning", "laughing", "bearded", "cleanshaven", "serious"}


class Statement(NamedTuple):
    name: str
    state: int  # PRESENT or ABSENT
    denied: bool  # whether it was said by a negation


def extract(caption: str) -> np.ndarray:
    """int8 [40]: PRESENT, ABSENT or NOT_MENTIONED. An attribute that is stated both ways counts as not mentioned."""
    states = np.full(len(NAMES), NOT_MENTIONED, np.int8)
    for name, state in {statement[:2] for statement in statements(caption)}:
        states[NAMES.index(name)] += state
    return states


def statements(caption: str) -> list[Statement]:
    """Every statement about an attribute, repeats and contradictions included."""
    return [found for clause in re.split(r"[.;!?\n]", caption.lower()) for found in _clause(clause.strip())]


@lru_cache(maxsize=1 << 16)
def _clause(text: str) -> tuple[Statement, ...]:
    words = _tagged(text)
    found: list[Statement] = []
    waiting: list[tuple[str, bool]] = []  # modifiers, each with its negation, that have not met their noun
    subject = "person"  # what a modifier describes if no noun follows it
    last_noun, negated = None, False

    def attach(part: str | None) -> None:
        for modifier, denied in waiting:
            found.extend(_cues(MODIFIERS.get(part or "", {}).get(modifier, ""), denied))
        waiting.clear()

    for i, (word, kind) in enumerate(words):
        if word in TERMS:  # "not wearing her glasses" denies the glasses, not the pronoun
            found.extend(_cues(TERMS[word], negated and word not in ("he", "his", "him", "she", "her")))
        if kind == "modifier":
            if last_noun and i and words[i - 1][1] == "noun":  # "mouth slightly open"
                subject = last_noun
            waiting.append((word, negated))
        elif kind == "noun":
            last_noun = PARTS.get(word, "other")
            if negated and not waiting:
                found.extend(_cues(WITHOUT.get(last_noun, ""), denied=True))
            attach(last_noun)
            subject = "person"
        elif kind == "joint":
            # In "her hair is long and brown", the modifiers so far are the subject's. In "long, brown hair" they wait.
            if subject != "person" or last_noun == "person" or not _noun_follows(words, i):
                attach(subject)
            negated = negated and (word == "or" or (word == "," and _list_ends_in_or(words, i)))
        elif word in NEGATIONS:
            attach(subject)
            negated = True
        else:
            attach(subject)
            if word in LINKING_VERBS and i and words[i - 1][1] == "noun":
                subject = last_noun or subject
            elif kind == "break":
                subject, negated = "person", False
            if word not in LINKING_VERBS:
                last_noun = None
    attach(subject)
    return tuple(found)


def _tagged(text: str) -> list[tuple[str, str]]:
    """Each word with its kind: modifier, noun, joint, break (which ends a negation) or other."""
    text = re.sub(r"[^\w',]+", " ", text.replace("’", "'").replace("&", " and "))
    for pattern, replacement in PHRASES.items():
        text = re.sub(pattern, replacement, text)
    spelt = [_spelt(word) for word in re.findall(r"\w+|,", re.sub(r"'s\b", "", text))]
    return [(word, _kind(word, tag)) for word, tag in tagged(spelt)]


def _kind(word: str, tag: str) -> str:
    if word in (",", "and", "or"):
        return "joint"
    if word in ("but", "with", "while", "though", "although", "yet", "who", "whose"):
        return "break"
    if word in NEGATIONS or word in LINKING_VERBS or word in ("wearing", "having", "wears"):
        return "other"
    if word in ADJECTIVES or word in TERM_ADJECTIVES:
        return "modifier"
    if word in PARTS or (tag.startswith("NN") and word not in ("length", "medium", "shoulder", "jet", "light")):
        return "noun"
    return "modifier" if tag.startswith(("JJ", "RB", "NN", "VBN", "VBG", "VBD", "RP")) else "other"


@lru_cache(maxsize=1 << 14)
def _spelt(word: str) -> str:
    """A word that is in no dictionary, and is a slip away from one of ours, becomes that one."""
    if len(word) < 5 or len(word) > 20 or word in KNOWN or word in dictionary():
        return word
    return next(iter(get_close_matches(word, KNOWN, n=1, cutoff=0.82)), word)


def _noun_follows(words: list[tuple[str, str]], start: int) -> bool:
    return next((kind for _, kind in words[start : start + 20] if kind not in ("joint", "modifier")), "") == "noun"


def _list_ends_in_or(words: list[tuple[str, str]], start: int) -> bool:
    ends = (word for word, kind in words[start : start + 20] if word in ("and", "or", "nor") or kind == "break")
    return next(ends, "") in ("or", "nor")


def _cues(cues: str, denied: bool) -> Iterator[Statement]:
    for place, cue in enumerate(cues.split()):
        state = PRESENT if cue[0] == "+" else ABSENT
        if not denied:
            yield Statement(cue[1:], state, False)
        elif cue[0] != "~" and place == 0:  # "not a girl" is not thereby old
            yield Statement(cue[1:], -state, True)
