"""What a caption's words rule out, as the training captions show: after "he" no "she", and "big nose" only once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gptface.decoding import Cursor

EXPECTED = 3  # an unseen pair is ruled out if independent words would have formed it this often

Phrase = Sequence[int]  # of one token or two
Exclusion = tuple[Phrase, Phrase]  # the second may not come anywhere after the first


def exclusions(captions: Sequence[Sequence[int]]) -> list[Exclusion]:
    """Find the pairs of phrases that never occur in one caption, although both are common.

    Args:
        captions: As tokens. None may repeat or contradict itself.

    Returns:
        Pairs in which the first phrase rules out the second for the rest of a caption.
    """
    tokens, places = np.unique(np.concatenate(captions), return_inverse=True)
    seen = np.zeros((len(tokens),) * 2, bool)
    parts = np.split(places, np.cumsum([len(caption) for caption in captions])[:-1])
    for caption in parts:
        earlier, later = np.triu_indices(len(caption), 1)
        seen[caption[earlier], caption[later]] = True
    holding = np.bincount(np.concatenate([np.unique(caption) for caption in parts]))
    frequent = (np.outer(holding, holding) / (2 * len(captions)) >= EXPECTED) | np.diag(holding >= EXPECTED)
    found: list[Exclusion] = [((a,), (b,)) for a, b in tokens[np.argwhere(frequent & ~seen)].tolist()]

    # Two words that may each come twice, as in "big lips, and pointy nose", may still not do so together.
    repeatable, pairs = set(tokens[seen.diagonal()].tolist()), [Counter(pairwise(caption)) for caption in captions]
    repeated = {pair for counts in pairs for pair, count in counts.items() if count > 1}
    for pair, count in sorted(Counter(pair for counts in pairs for pair in counts).items()):
        if set(pair) <= repeatable and pair not in repeated and count**2 / (2 * len(captions)) >= EXPECTED:
            found.append((pair, pair))
    return found


class ConsistentCursor:
    """Never offers a token that would complete a phrase which its caption has ruled out."""

    def __init__(self, cursor: Cursor, rules: Sequence[Exclusion]) -> None:
        self._cursor = cursor
        self._after: dict[Phrase, list[Phrase]] = defaultdict(list)
        for earlier, later in rules:
            self._after[tuple(earlier)].append(later)
        self._rows: list[tuple[int, list[Phrase]]] = []  # each caption's last token, and what it has ruled out

    def advance(self, rows: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """As `Cursor.advance`, with minus infinity for the tokens that are ruled out."""
        scores = self._cursor.advance(rows, tokens).copy()
        before, self._rows = [self._rows[row] if self._rows else (-1, []) for row in rows], []
        for own, (last, barred), token in zip(scores, before, tokens.tolist(), strict=True):
            barred = barred + self._after[token,] + self._after[last, token]
            own[[phrase[-1] for phrase in barred if len(phrase) == 1 or phrase[0] == token]] = -np.inf
            self._rows.append((token, barred))
        return scores
