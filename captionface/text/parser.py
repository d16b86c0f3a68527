"""Read a description of a face: the scope of each negation and each "or", and the words that were not used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from captionface.text import lexicon, vocabulary
from captionface.text.conditions import (
    NOTHING,
    Aged,
    AllOf,
    AnyOf,
    Condition,
    Has,
    all_of,
    any_of,
    conjuncts,
    negated,
    statements_in,
)
from captionface.text.phrases import Phrase, Token, meaning_of, phrases_of, tokens_of
from captionface.text.words import NAME, Names, Word, normalised, sentences

HAIR_COLOURS = frozenset(f"{colour}_Hair" for colour in ("Black", "Blond", "Brown", "Gray", "Red", "White"))
EYE_COLOURS = frozenset(f"{colour}_Eyes" for colour in ("Blue", "Brown", "Green"))
# A face has one of each family, so its members are listed as alternatives and their probabilities add up.
FAMILIES = (HAIR_COLOURS, EYE_COLOURS, frozenset(vocabulary.EXPRESSION_NAMES))
WIDE_NEGATIONS = ("without", "except", "excluding")  # these reach over "and": "without hat and glasses"


@dataclass(frozen=True)
class Reading:
    """What a text says of a face.

    Attributes:
        parts: What must all hold, in the order of the text, with repeats and contradictions.
        ignored: The words that were not used, as typed and each once. Words of grammar are not among them.
        race: Those of `ignored` that are about race.
    """

    parts: tuple[Condition, ...]
    ignored: tuple[str, ...]
    race: tuple[str, ...]

    @property
    def condition(self) -> Condition:
        """The parts as one condition, which is NOTHING if the text states nothing."""
        return all_of(self.parts)


def read(text: str, names: Names | None = None) -> Reading:
    """Read an English description, in a time that is linear in its length.

    Args:
        text: A query, a caption or a description. Any text can be read.
        names: The people whom it may name.
    """
    readings = [_read_sentence(sentence) for sentence in sentences(text, names)]
    return Reading(
        tuple(part for reading in readings for part in reading.parts),
        tuple(dict.fromkeys(word for reading in readings for word in reading.ignored)),
        tuple(dict.fromkeys(word for reading in readings for word in reading.race)),
    )


@lru_cache(maxsize=1 << 14)
def _read_sentence(sentence: tuple[Word, ...]) -> Reading:
    tokens = tokens_of(normalised(sentence))
    phrases = phrases_of(tokens)
    _drop_bystanders(phrases)
    unused = _apply_negations(phrases)
    alternatives = [list(_join_alternatives(one)) for one in _split_people(phrases)]
    parts = alternatives[0] if len(alternatives) == 1 else [any_of(map(all_of, alternatives))]
    if sum(token.kind == "person" and token.meaning != NOTHING for token in tokens) < 2:  # else, whose are they?
        parts += [token.meaning for token in tokens if token.kind == "pronoun"]

    described = {token.head for token in tokens if token.meaning != NOTHING}
    for phrase in phrases:
        for token in phrase.tokens:
            used = token.meaning != NOTHING or (token in described and token.kind == "thing")
            if not (used or _says_nothing(token)):
                unused.add(token)
    ignored = [token for token in tokens if token in unused]
    race = [token for token in ignored if token.race]
    return Reading(tuple(one for part in parts for one in conjuncts(part)), _typed(ignored), _typed(race))


def _says_nothing(token: Token) -> bool:
    text = token.text
    return text in lexicon.PICTURES or lexicon.PEOPLE.get(text) == "" or lexicon.PARTS.get(text) == "face"


def _typed(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Return the typed words, less punctuation and the grammar words within a phrase."""
    words = (word for token in tokens for word in token.word.typed)
    grammar = (lexicon.GRAMMAR - lexicon.NEGATIONS) | lexicon.PRONOUNS.keys()
    return tuple(word for word in words if word.lower() not in grammar and (word[0].isalnum() or not word.isascii()))


def _people(phrases: Sequence[Phrase]) -> Iterator[tuple[int, int]]:
    """Yield where each person's noun phrase starts, and where its noun is: "a little blond girl"."""
    for end, phrase in enumerate(phrases):
        if phrase.kind == "person":
            start = end
            while start and _leads_into(phrases[start - 1], phrases[start]):
                start -= 1
            yield start, end


def _leads_into(earlier: Phrase, later: Phrase) -> bool:
    if earlier.kind == "modifier":
        return all(token.kind == "joint" for token in later.before) and not (later.before and later.kind == "person")
    return not later.before and earlier.kind == "thing" and earlier.tokens[-1].text.endswith("ed")  # "blue-eyed"


def _drop_bystanders(phrases: Sequence[Phrase]) -> None:
    """Take the meaning from a second person who is only mentioned: "a woman holding a baby"."""
    met = False
    for start, end in _people(phrases):
        first = phrases[start]
        beside = first.follows("with", "by", "to", "of") or (start > 0 and phrases[start - 1].kind == "other")
        if met and beside and not first.follows(",", "and", "or", *lexicon.LINKING_VERBS):
            for phrase in phrases[start : end + 1]:
                phrase.meaning = NOTHING
                for token in phrase.tokens:
                    token.meaning, token.kind = NOTHING, "other"
        met = met or phrases[end].meaning != NOTHING


def _apply_negations(phrases: list[Phrase]) -> set[Token]:
    """Negate the phrases in each negation's scope, and return the negations that met nothing of meaning."""
    person_ends = dict(_people(phrases))
    in_or_list = _or_lists(phrases)
    idle, negation, place = set[Token](), None, 0
    while place < len(phrases):
        phrase = phrases[place]
        own = [token for token in phrase.before if token.kind == "negation"]
        if own:
            negation = own[-1]
        elif negation and _continues(negation, phrases[place - 1], phrase, in_or_list[place]):
            phrase.before = []  # "no hat or glasses" is "no hat, no glasses"
        else:
            negation = None
        if negation:
            # "No old men" denies the whole, while "not a young man" is still a man.
            end = place if negation.text in ("not", "non") else person_ends.get(place, place)
            meaning = all_of(part.meaning for part in phrases[place : end + 1])
            if len(phrase.tokens) == 1 and (cues := lexicon.BARE_PARTS.get(phrase.tokens[0].text)):
                meaning = phrase.tokens[0].meaning = meaning_of(cues, phrase.tokens[0].word.typed)
            for part in phrases[place:end]:
                part.meaning = NOTHING
            phrases[end].meaning, place = negated(meaning), end
            if meaning == NOTHING:
                idle.update(own)
            else:
                idle.discard(negation)
        place += 1
    return idle


def _or_lists(phrases: Sequence[Phrase]) -> list[bool]:
    """Tell for each phrase whether only commas lie between it and an "or" or a "nor"."""
    listed = [False] * (len(phrases) + 1)
    for place in reversed(range(len(phrases))):
        phrase = phrases[place]
        comma = phrase.follows(",") and all(token.text == "," or token.kind == "article" for token in phrase.before)
        listed[place] = phrase.follows("or", "nor") or (comma and listed[place + 1])
    return listed


def _continues(negation: Token, last: Phrase, phrase: Phrase, in_or_list: bool) -> bool:
    if negation.text == "non" or phrase.follows("with", "but", "who", "is", "has"):
        return False
    if not phrase.before:  # an adverb that we do not know: "not particularly old"
        return last.meaning == NOTHING and (last.kind == "other" or last.tokens[-1].text.endswith("ly"))
    wide = negation.text in WIDE_NEGATIONS and all(token.kind in ("joint", "article") for token in phrase.before)
    return in_or_list or (wide and phrase.follows("and") and len(phrase.tokens) == 1 and phrase.kind == last.kind)


def _split_people(phrases: list[Phrase]) -> list[list[Phrase]]:
    """Split where another person is described: "a bald man or a blond woman", "men and women"."""
    alternatives, start_of_last = [], 0
    previous: tuple[int, int] | None = None
    for start, end in _people(phrases):
        first = phrases[start]
        denied = any(token.kind == "negation" for token in first.before)
        if previous and first.follows("or", "and") and not denied and not first.follows(*lexicon.LINKING_VERBS):
            if _shares_words(phrases[previous[0] : start], phrases[start : end + 1]):
                first.before = [Token(Word("or", ()), "joint")]
                first.meaning = all_of(phrase.meaning for phrase in phrases[start : end + 1])
                for phrase in phrases[start + 1 : end + 1]:
                    phrase.meaning = NOTHING
            else:
                alternatives.append(phrases[start_of_last:start])
                start_of_last = start
        previous = start, end
    return [*alternatives, phrases[start_of_last:]]


def _shares_words(left: Sequence[Phrase], right: Sequence[Phrase]) -> bool:
    """Tell whether the words around two nouns describe both, as in "smiling boy or girl with a hat"."""
    if left[-1].kind != "person":
        return False
    if len(left) == 1:
        return True
    both = conjuncts(all_of(phrase.meaning for phrase in [*left[:-1], *right]))
    possible = not any(isinstance(part, Aged) and not part.years for part in both)  # "old man or baby"
    return possible and len(right) == 1 and all(token.kind == "joint" for token in right[0].before)


def _join_alternatives(phrases: Sequence[Phrase]) -> Iterator[Condition]:
    """Yield what must all hold, with the phrases on both sides of each "or" as one."""
    in_or_list = _or_lists(phrases)
    choices: list[Condition] = []
    for place, phrase in enumerate(phrases):
        last, meaning, rest = phrases[place - 1], phrase.meaning, NOTHING
        listed = place > 0 and (phrase.follows("or") or (in_or_list[place] and _alike(last, phrase)))
        if not listed:
            yield any_of(choices)
            choices = []
        elif phrase.noun and phrase.noun is last.noun and phrase.noun.kind == "thing" and len(choices) == 1:
            # Of "long blond or red hair", only the nearest modifiers are alternatives.
            *shared, choices[0] = conjuncts(choices[0]) or (NOTHING,)
            meaning, *others = conjuncts(meaning) or (NOTHING,)
            rest = AllOf((*shared, *others))
        choices.append(meaning)
        yield rest
    yield any_of(choices)


def _alike(first: Phrase, second: Phrase) -> bool:
    """Tell whether a comma joins two items of one list: "hat, mask or glasses", but not "woman, hat or glasses"."""
    return not second.follows("nor") and _sort_of(first) == _sort_of(second)


def _sort_of(phrase: Phrase) -> object:
    last = phrase.tokens[-1]
    if last.kind == "person":
        return NAME if last.text == NAME else "person"
    statement = next(reversed(list(statements_in(phrase.meaning))), None)
    if isinstance(statement, Has):
        family = next((family for family in FAMILIES if statement.name in family), None)
        return family or (last.kind, lexicon.PARTS.get(last.text), statement.denied)
    return Aged if statement else (last.kind, None, False)


def is_exclusive(choices: AnyOf) -> bool:
    """Tell whether a face can have only one of these alternatives, as with two colours of hair."""
    names = {part.name if isinstance(part, Has) and part.present else "" for part in choices.parts}
    return any(names <= family for family in FAMILIES)
