"""Choose, for a face, the training caption that its references would most likely agree with.

A photo's references are drawn at random from its attributes, so the likeliest caption is short, and a typical one
is often wrong. Training the decoder on these choices is minimum Bayes risk decoding, paid for in advance.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F

from captionface.datasets.photos import Photo
from captionface.runtime.settings import Settings, Share
from captionface.text.attributes import ABSENT, PRESENT
from gptface.metrics import words

ORDERS = 4  # as in BLEU-4
IMPLIED = 0.97  # a phrase implies the attributes that this share of its photos have
MIN_PHOTOS = 3  # a rarer phrase is taken never to match

Phrase = tuple[tuple[str, ...], int]  # an n-gram, and which of its occurrences in a caption this is


class ConsensusOptions(Settings):
    """What a candidate gains besides its expected BLEU-4."""

    statement: NonNegativeFloat = 0.35  # what a true statement gains in log BLEU, for each nat of its rarity
    doubt: Share = 0.48  # a statement that is less likely than this loses instead
    length: PositiveFloat = 1.0  # to aim for, as a share of the mean length of such a face's references
    temperature: NonNegativeFloat = 0.035  # lets close rivals win too, which keeps the wording varied


class Consensus:
    """A model of which phrases a face's references hold, and the candidates that it scores.

    Args:
        photos: Training photos with references.
        candidates: The captions to choose from.
        stated: What each of them says [candidates, 40].
        options: The weights of the other terms.
        device: Where to choose.
    """

    def __init__(
        self,
        photos: Sequence[Photo],
        candidates: Sequence[str],
        stated: np.ndarray,
        options: ConsensusOptions,
        device: torch.device | str = "cpu",
    ) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.tensor(array, dtype=torch.float32, device=device)

        photo_phrases = [{phrase for caption in photo.captions for phrase in _phrases(caption)} for photo in photos]
        counts = Counter(phrase for phrases in photo_phrases for phrase in phrases)
        index = {phrase: i for i, phrase in enumerate(sorted(p for p, n in counts.items() if n >= MIN_PHOTOS))}
        facts, in_references = (
            _both_ways(np.stack([photo.attributes for photo in photos])),
            _matrix(photo_phrases, index),
        )
        implied = (in_references.T @ facts >= IMPLIED * in_references.sum(axis=0)[:, None]).astype(np.float32)
        # How often a photo's references hold the phrase, among the photos of which it is true.
        kinds, kind_of = np.unique(implied, axis=0, return_inverse=True)
        true_of = ((1 - facts) @ kinds.T == 0).astype(np.float32)
        rate = np.minimum(1, in_references.sum(axis=0) / (true_of.sum(axis=0)[kind_of] + 1))
        # A last row stands for all the rare phrases.
        self._implied, self._rate = tensor(np.pad(implied, ((0, 1), (0, 0)))), tensor(np.pad(rate, (0, 1)))

        said = list(map(_phrases, candidates))
        self._bags = []  # for each n-gram order, all candidates' phrases in a row, and where each candidate's begin
        for order in range(1, ORDERS + 1):
            rows = [[index.get(p, len(index)) for p in phrases if len(p[0]) == order] for phrases in said]
            flat, starts = [i for row in rows for i in row], np.cumsum([0, *map(len, rows[:-1])])
            self._bags.append(tuple(torch.tensor(part, dtype=torch.long, device=device) for part in (flat, starts)))
        self._rarity = tensor(_both_ways(stated) * -np.log(facts.mean(axis=0).clip(0.02)))
        self._log_lengths = tensor(np.log([len(words(caption)) for caption in candidates]))
        lengths = [np.mean([len(words(caption)) for caption in photo.captions]) for photo in photos]
        self._length_by_count = np.polyfit(facts[:, : stated.shape[1]].sum(axis=1), lengths, 1).tolist()
        self.options = options

    def choose(self, probabilities: Tensor) -> Tensor:
        """Choose a caption for each face. The noise comes from PyTorch's generator.

        Args:
            probabilities: Of CelebA's attributes [faces, 40]. A statement about one that is NaN counts as false.

        Returns:
            Indices of candidates [faces].
        """
        options, (slope, intercept) = self.options, self._length_by_count
        with torch.autocast(probabilities.device.type, enabled=False):
            wanted_length = options.length * (slope * probabilities.nansum(1) + intercept).clamp_min(1)
            facts = torch.cat([probabilities, 1 - probabilities], dim=1).nan_to_num(0).clamp_min(1e-4).T
            matches = self._rate[:, None] * (self._implied @ facts.log()).exp()
            gain = options.statement * self._rarity @ (facts - options.doubt)
            gain -= (self._log_lengths[:, None] - wanted_length.log()).abs()
            for phrases, starts in self._bags:
                gain += (F.embedding_bag(phrases, matches, starts, mode="mean") + 1e-6).log() / ORDERS
            gain -= options.temperature * (torch.empty_like(gain).exponential_() + 1e-12).log()  # Gumbel's trick
        return gain.argmax(0)


def _phrases(caption: str) -> list[Phrase]:
    tokens = words(caption)
    counts = Counter(tuple(tokens[i : i + n]) for n in range(1, ORDERS + 1) for i in range(len(tokens) - n + 1))
    return [(gram, occurrence) for gram, count in counts.items() for occurrence in range(count)]


def _matrix(rows: Sequence[set[Phrase]], index: dict[Phrase, int]) -> sparse.csr_array:
    columns = [[index[phrase] for phrase in row if phrase in index] for row in rows]
    starts = np.cumsum([0, *map(len, columns)])
    flat = np.array([column for row in columns for column in row], int)
    return sparse.csr_array((np.ones(len(flat), np.float32), flat, starts), (len(rows), len(index)))


def _both_ways(states: np.ndarray) -> np.ndarray:
    return np.hstack([states == PRESENT, states == ABSENT]).astype(np.float32)
