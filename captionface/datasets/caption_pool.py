"""Training captions for every photo: its own, or those of other photos that are true of it as well."""

import re
from collections.abc import Sequence

import numpy as np

from captionface.datasets.photos import Photo
from captionface.errors import DataError
from captionface.text.extraction import extract

BORROWED = 10  # captions for each photo that has none
RACE = re.compile(
    r"asian|africa|\blatin|hispanic|india|chinese|korean|japanese|\barab|europe|eastern|oriental|ethnic|racial|\brace"
    # A colour before a word for a person, unless it is the colour of something that they have.
    r"|\b(white|black|brown)(?! (hair|eye|brow\b|brows|beard|m[ou]+stache|shirt|suit|dress|hat\b|hatted))"
    r",?( [\w-]+,?){0,2} (m[ae]n|wom[ae]n|(fe)?male|girl|boy|lady|guy|person|teen)",
    re.IGNORECASE,
)


class CaptionPool:
    """Each photo's choice of captions, as indices into one list of distinct texts. None names a race.

    Args:
        photos: One split.
        descriptions: Whether the photos' further texts are among the choices.
        without: Texts that hold one of these words are left out.

    Attributes:
        texts: The distinct texts.
        attributes: What each text states [texts, 40].
        choices: For each photo, indices into `texts`.
        has_caption: Whether each photo has any.

    Raises:
        DataError: No caption is left.
    """

    def __init__(self, photos: Sequence[Photo], *, descriptions: bool, without: Sequence[str] = ()) -> None:
        index: dict[str, int] = {}

        def admit(texts: Sequence[str]) -> list[int]:
            kept = (t for t in texts if not RACE.search(t) and not any(word in t.lower() for word in without))
            return [index.setdefault(text, len(index)) for text in kept]

        self.choices = [admit(photo.captions) for photo in photos]
        # Only the grammar's captions are lent: they state nothing but attributes, so their truth can be checked.
        lendable = np.array(
            [i for p, own in zip(photos, self.choices, strict=True) if p.from_grammar for i in own], int
        )
        if not index:
            raise DataError("no usable caption is left in a split")
        extra = [admit(photo.descriptions) if descriptions else [] for photo in photos]
        self.texts = list(index)
        self.attributes = np.stack([extract(text) for text in self.texts])
        lacking = [row for row, own in enumerate(self.choices) if not own and len(lendable)]
        labels = np.stack([photo.attributes for photo in photos])
        for row, picks in zip(lacking, _borrow(self.attributes[lendable], labels, lacking), strict=True):
            self.choices[row] = lendable[picks].tolist()
        self.choices = [own + more for own, more in zip(self.choices, extra, strict=True)]
        self.has_caption = np.array([bool(own) for own in self.choices])

    def pick(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw an index into `texts` for each of these photos, which must all have a caption."""
        return np.array([self.choices[row][rng.integers(len(self.choices[row]))] for row in rows])


def _borrow(stated: np.ndarray, labels: np.ndarray, rows: list[int]) -> list[np.ndarray]:
    """For each of the rows of `labels`, a sample of the captions whose every statement is true of it."""
    rng = np.random.default_rng(0)
    claims, facts = _bits(stated), _bits(labels)
    # A short caption fits many photos. Weighting by the inverse keeps the captions as long as they are in the source.
    sample = np.asfortranarray(~facts[rng.permutation(len(facts))[:8000]])
    weights = np.array([1 / (1 + np.count_nonzero(_fits(claim, sample))) for claim in claims])
    picks = []
    for row in rows:
        fitting = np.flatnonzero(_fits(claims, ~facts[row]))
        probabilities = weights[fitting] / weights[fitting].sum()
        picks.append(rng.choice(fitting, BORROWED, p=probabilities) if len(fitting) else fitting)
    return picks


def _bits(states: np.ndarray) -> np.ndarray:
    """[rows, 2]: a row's present and its absent attributes as bit sets, which makes a billion checks take seconds."""
    powers = 1 << np.arange(states.shape[1], dtype=np.int64)
    return np.stack([(states > 0) @ powers, (states < 0) @ powers]).T


def _fits(claims: np.ndarray, untrue: np.ndarray) -> np.ndarray:
    return ((claims[..., 0] & untrue[..., 0]) | (claims[..., 1] & untrue[..., 1])) == 0
