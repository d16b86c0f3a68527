"""Choose, for a face, the training caption that its references would most likely agree with.

A photo's references are drawn at random from its attributes, so the likeliest caption is short, and a typical one
stakes much on chance. Training the decoder on these choices is minimum Bayes risk decoding, paid for in advance.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy import sparse

from captionface.datasets.photos import Photo
from captionface.runtime.settings import Settings, Share
from captionface.text.attributes import ABSENT, PRESENT
from gptface.metrics import words

ORDERS = 4  # as in BLEU-4
IMPLIED = 0.97  # a phrase implies the attributes that this share of its photos have
MIN_PHOTOS = 3  # a rarer phrase is taken never to match

Phrase = tuple[tuple[str, ...], int]  # an n-gram, and which of its occurrences in a caption this is


class ConsensusOptions(Settings):
    """How a consensus caption trades likely statements against length."""

    statement: NonNegativeFloat = 0.35  # what a true statement gains in log BLEU, for each nat of its rarity
    doubt: Share = 0.48  # a statement that is less likely than this loses instead
    length: PositiveFloat = 1.0  # to aim for, as a share of the mean length of such a face's references
    temperature: NonNegativeFloat = 0.035  # lets close rivals win too, which keeps the wording varied


class Consensus:
    """Chooses the training caption with the highest expected BLEU against a face's references."""

    def __init__(
        self, photos: Sequence[Photo], candidates: Sequence[str], stated: np.ndarray, options: ConsensusOptions
    ) -> None:
        """`photos` have references. `stated` [candidates, 40] is what each of the candidates says."""
        photo_phrases = [{phrase for caption in photo.captions for phrase in _phrases(caption)} for photo in photos]
        counts = Counter(phrase for phrases in photo_phrases for phrase in phrases)
        index = {phrase: i for i, phrase in enumerate(sorted(p for p, n in counts.items() if n >= MIN_PHOTOS))}
        facts, in_references = (
            _both_ways(np.stack([photo.attributes for photo in photos])),
            _matrix(photo_phrases, index),
        )
        self._implied = (in_references.T @ facts >= IMPLIED * in_references.sum(axis=0)[:, None]).astype(np.float32)
        # How often a photo's references hold the phrase, among the photos of which it is true.
        kinds, kind_of = np.unique(self._implied, axis=0, return_inverse=True)
        true_of = ((1 - facts) @ kinds.T == 0).astype(np.float32)
        self._rate = np.minimum(1, in_references.sum(axis=0) / (true_of.sum(axis=0)[kind_of] + 1))

        said = list(map(_phrases, candidates))
        by_order = [[[p for p in phrases if len(p[0]) == n + 1] for phrases in said] for n in range(ORDERS)]
        self._shares = [
            _matrix(rows, index).multiply(np.array([[1 / max(1, len(row))] for row in rows], np.float32)).tocsr()
            for rows in by_order
        ]
        self._worth = _both_ways(stated) * options.statement * -np.log(facts.mean(axis=0).clip(0.02))
        self._log_lengths = np.log([len(words(caption)) for caption in candidates], dtype=np.float32)
        lengths = [np.mean([len(words(caption)) for caption in photo.captions]) for photo in photos]
        self._length_by_count = np.polyfit(facts[:, : stated.shape[1]].sum(axis=1), lengths, 1)
        self._options = options

    def choose(self, probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The best candidate for each face, from the probabilities [faces, 40] that it has each attribute."""
        options = self._options
        wanted_length = options.length * np.polyval(self._length_by_count, probabilities.sum(axis=1)).clip(1)
        probabilities = np.hstack([probabilities, 1 - probabilities]).clip(1e-4).T
        matches = (self._rate[:, None] * np.exp(self._implied @ np.log(probabilities))).astype(np.float32)
        gain = sum(np.log(shares @ matches + 1e-6) for shares in self._shares) / ORDERS
        gain += self._worth @ (probabilities - options.doubt) - abs(self._log_lengths[:, None] - np.log(wanted_length))
        gain -= options.temperature * np.log(rng.standard_exponential(gain.shape, np.float32) + 1e-12)  # Gumbel's trick
        return np.asarray(gain.argmax(axis=0))


def _phrases(caption: str) -> list[Phrase]:
    tokens = words(caption)
    counts = Counter(tuple(tokens[i : i + n]) for n in range(1, ORDERS + 1) for i in range(len(tokens) - n + 1))
    return [(gram, occurrence) for gram, count in counts.items() for occurrence in range(count)]


def _matrix(rows: Sequence[Sequence[Phrase] | set[Phrase]], index: dict[Phrase, int]) -> sparse.csr_array:
    columns = [[index[phrase] for phrase in row if phrase in index] for row in rows]
    starts = np.cumsum([0, *map(len, columns)])
    flat = np.array([column for row in columns for column in row], int)
    return sparse.csr_array((np.ones(len(flat), np.float32), flat, starts), (len(rows), len(index)))


def _both_ways(states: np.ndarray) -> np.ndarray:
    return np.hstack([states == PRESENT, states == ABSENT]).astype(np.float32)
