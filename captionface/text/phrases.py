"""Find what each word of a sentence describes, and group the words into phrases that each state one thing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby, pairwise
from typing import Literal

from captionface.text import lexicon
from captionface.text.ages import years_of
from captionface.text.conditions import NOTHING, Aged, Condition, Has, Named, Statement, all_of, any_of
from captionface.text.tagger import tagged
from captionface.text.words import NAME, Word

Kind = Literal["person", "thing", "modifier", "pronoun", "joint", "negation", "link", "article", "break", "other"]
JOINTS = (",", "and", "or", "+")


@dataclass(eq=False)
class Token:
    """A word in its sentence.

    Attributes:
        word: The word.
        kind: Its part in the grammar. A "thing" is any noun but a person, and a "modifier" any adjective.
        head: For a modifier, the noun that it describes, if the sentence has one.
        meaning: What it states.
        race: Whether it is about race.
    """

    word: Word
    kind: Kind
    head: Token | None = None
    meaning: Condition = NOTHING
    race: bool = False

    @property
    def text(self) -> str:
        """The word's plain form."""
        return self.word.text


@dataclass(eq=False)
class Phrase:
    """Tokens that are negated together: a thing with its modifiers ("long black hair"), or else one token.

    Attributes:
        tokens: The tokens, in order.
        before: The grammar words since the last phrase: joints, negations, articles, verbs and prepositions.
        meaning: What it states.
    """

    tokens: list[Token]
    before: list[Token] = field(default_factory=list)
    meaning: Condition = NOTHING

    @property
    def kind(self) -> Kind:
        """The kind of its last token."""
        return self.tokens[-1].kind

    @property
    def noun(self) -> Token | None:
        """The noun that it is, or that it describes."""
        last = self.tokens[-1]
        return last if last.kind in ("person", "thing") else last.head

    def follows(self, *words: str) -> bool:
        """Tell whether one of these words stands between the last phrase and this one."""
        return any(token.text in words for token in self.before)


def tokens_of(words: Sequence[Word]) -> list[Token]:
    """Give each word of a sentence its kind, its head and its meaning. Words that say nothing are left out."""
    tokens = [
        Token(word, _kind(word.text)) for word in words if word.text in JOINTS or word.text not in lexicon.FILLERS
    ]
    for token, following in pairwise(tokens):
        # The first of two nouns describes the second: "baby boy", "pearl necklace".
        unknown = token.kind == following.kind == "thing" and token.text not in _KINDS
        if unknown or (token.kind == following.kind == "person" and NAME not in (token.text, following.text)):
            token.kind = "modifier"
    for token in tokens:
        token.meaning, token.race = _own_meaning(token.word), token.text in lexicon.RACE
    _attach_modifiers(tokens)
    return tokens


def phrases_of(tokens: Sequence[Token]) -> list[Phrase]:
    """Group a sentence's tokens, but for its pronouns, into phrases."""
    phrases, before = list[Phrase](), list[Token]()
    for token in tokens:
        if token.kind not in ("person", "thing", "modifier", "other"):
            before += [token] * (token.kind != "pronoun")
            continue
        last = phrases[-1].tokens[-1] if phrases and not before else None
        if last and last.head and last.head.kind == "thing" and last.head in (token, token.head):
            phrases[-1].tokens.append(token)
        else:
            phrases.append(Phrase([token], before))
        before = []
    for phrase in phrases:
        meanings = [token.meaning for token in phrase.tokens]
        if phrase.tokens[-1].text == "makeup" and any(meaning != NOTHING for meaning in meanings[:-1]):
            meanings.pop()  # "light makeup" is not heavy
        phrase.meaning = all_of(meanings)
    return phrases


def meaning_of(cues: str, words: tuple[str, ...]) -> Condition:
    """Return the condition for a meaning in the lexicon's notation, as stated by these typed words."""
    return all_of(any_of(replace(_cue(one), words=words) for one in cue.split("|")) for cue in cues.split())


@cache
def _cue(cue: str) -> Statement:
    implied, cue = cue.startswith("~"), cue.removeprefix("~")
    years = years_of(cue)
    return Has(cue[1:], cue[0] == "+", implied=implied) if years is None else Aged(years, implied=implied)


_KINDS: dict[str, Kind] = {
    **dict.fromkeys([*lexicon.THINGS, *lexicon.PARTS, *lexicon.PICTURES, lexicon.OTHER_THING], "thing"),
    **dict.fromkeys([*lexicon.QUALITIES, *lexicon.ADJECTIVES, *lexicon.RACE, lexicon.OTHER_QUALITY], "modifier"),
    **dict.fromkeys(("length", "medium", "shoulder"), "modifier"),
    **dict.fromkeys([*lexicon.PEOPLE, NAME], "person"),
    **dict.fromkeys(lexicon.PRONOUNS, "pronoun"),
    **dict.fromkeys(JOINTS, "joint"),
    **dict.fromkeys(lexicon.NEGATIONS, "negation"),
    **dict.fromkeys(lexicon.LINKING_VERBS, "link"),
    **dict.fromkeys([*lexicon.ARTICLES, "they", "it", "them"], "article"),
    **dict.fromkeys(lexicon.BREAKS | lexicon.WEARING, "break"),
}
_MEANINGS = lexicon.PRONOUNS | lexicon.PEOPLE | lexicon.THINGS | lexicon.QUALITIES


def _kind(text: str) -> Kind:
    if text in _KINDS:
        return _KINDS[text]
    if years_of(text):
        return "modifier"
    ((_, tag),) = tagged([text])
    if tag.startswith("NN"):
        return "thing"
    return "modifier" if tag.startswith(("JJ", "RB", "VBN", "VBD", "RP", "CD")) else "other"


def _own_meaning(word: Word) -> Condition:
    if word.people:
        return any_of(Named(person, words=word.typed) for person in word.people)
    cues = word.text if years_of(word.text) else _MEANINGS.get(word.text)
    return meaning_of(cues, word.typed) if cues else NOTHING


def _attach_modifiers(tokens: Sequence[Token]) -> None:
    """Find the heads in each run of modifiers and joints, from the nouns on either side of it."""
    subject: Token | None = None  # the noun that the next run would describe, as in "her hair is" or "mouth"
    last_thing: Token | None = None
    groups = [list(group) for _, group in groupby(tokens, lambda token: token.kind in ("modifier", "joint"))]
    person = next((token for token in tokens if token.kind == "person"), None)
    of_person = _modifiers_of(person) if person else lexicon.MODIFIERS["person"]
    for place, group in enumerate(groups):
        if group[0].kind in ("modifier", "joint"):
            following = groups[place + 1][0] if place + 1 < len(groups) else None
            noun = following if following and following.kind in ("person", "thing") else None
            if group[0].kind == "joint":
                subject = None
            _attach_run(group, subject, noun, of_person)
            subject = subject if group[-1].kind == "joint" and group[0].kind != "joint" else None
            continue
        for token in group:
            if token.kind == "thing":
                subject = last_thing = token
            elif token.text in ("they", "it", "which", "that"):
                subject = last_thing
            elif token.kind not in ("link", "negation") and token.text != "to":
                subject = None


def _attach_run(run: Sequence[Token], subject: Token | None, noun: Token | None, of_person: dict[str, str]) -> None:
    """Give each modifier the first noun that it says something of: the one that follows, the subject, or the person."""
    noun = noun if run[-1].kind == "modifier" else None
    last_joint = max((place for place, token in enumerate(run) if token.kind == "joint"), default=-1)
    for place, token in enumerate(run):
        if token.kind == "joint":
            continue
        # In "her hair is black, brown eyes", only what follows the last joint belongs to the eyes.
        heads = [head for head in ((noun, subject) if place > last_joint else (subject, noun)) if head]
        if noun and token is run[-1] and not (noun.text in lexicon.PARTS and subject):
            heads = [noun]
        if token.meaning != NOTHING:  # it describes the person, whatever follows: "smiling blue eyes"
            token.head = noun if noun and noun.kind == "person" else None
            continue
        token.head = next((head for head in heads if token.text in _modifiers_of(head)), None)
        if token.head:
            cues = _modifiers_of(token.head)[token.text]
            token.meaning = meaning_of(cues, token.word.typed + token.head.word.typed * (token.head.kind == "thing"))
            continue
        apart = token is not run[-1] and (token.text in lexicon.OF_PERSON or bool(noun and noun.text.endswith("ed")))
        if not heads or apart or (not noun and token.text in lexicon.OF_PERSON):
            token.meaning = meaning_of(of_person.get(token.text, ""), token.word.typed)
        if token.meaning == NOTHING:
            token.head = heads[0] if heads else None
            of_skin = not heads or apart or heads[0].kind == "person" or _part(heads[0]) in ("skin", "face")
            token.race |= of_skin and token.text in lexicon.COLOURS_OF_RACE


def _part(noun: Token) -> str:
    if noun.kind == "person":
        return "child" if noun.text in lexicon.CHILDREN else "person"
    return lexicon.PARTS.get(noun.text) or lexicon.THINGS_AS_PARTS.get(noun.text, "")


def _modifiers_of(noun: Token) -> dict[str, str]:
    return lexicon.MODIFIERS.get(_part(noun), {})
