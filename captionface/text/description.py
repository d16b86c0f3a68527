"""A description as a query: how well faces fit it, by their chances of having each attribute."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from captionface.errors import DescriptionError
from captionface.text.attributes import NAMES, PRESENT

DOUBTFUL = 0.4  # a face does not fit if the geometric mean of the statements' chances is below this
FLOOR = 1e-3  # no estimate is surer than this
THOROUGH = 3  # a description of this many attributes or more is taken to be drawn from all that the face has
MAX_LENGTH = 5000


@dataclass(frozen=True)
class Description:
    """Methods take chances [faces, 40] and answer for each face."""

    attributes: np.ndarray  # indices into NAMES, of those that are stated
    present: np.ndarray  # whether each is stated to be present
    denied: np.ndarray  # whether that was said by a negation: "no glasses", "without a beard"

    @classmethod
    def read(cls, text: str) -> Description | None:
        """None if the text states none of the attributes."""
        from captionface.text.extraction import extract, statements  # TextBlob is slow to import

        if len(text) > MAX_LENGTH:
            raise DescriptionError(f"{text[:40]!r}...: longer than {MAX_LENGTH:,} characters")
        states = extract(text)
        if not len(attributes := np.flatnonzero(states)):
            return None
        denials = {statement.name for statement in statements(text) if statement.denied}
        return cls(attributes, states[attributes] == PRESENT, np.array([NAMES[i] in denials for i in attributes]))

    @property
    def understood(self) -> dict[str, bool]:
        return {NAMES[i]: bool(present) for i, present in zip(self.attributes, self.present, strict=True)}

    def allows(self, probabilities: np.ndarray) -> np.ndarray:
        """Whether the face is more likely than not to lack everything that is denied."""
        return (self._truth(probabilities)[self.denied] > 0.5).all(axis=0)

    def fits(self, probabilities: np.ndarray) -> np.ndarray:
        """Whether the face is allowed, most statements should hold of it, and together they are not DOUBTFUL."""
        truth = self._truth(probabilities)
        plausible = np.log(truth.clip(FLOOR)).mean(axis=0) > np.log(DOUBTFUL)
        return (truth[self.denied] > 0.5).all(axis=0) & (truth.mean(axis=0) > 0.5) & plausible

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        """0 to 1: the chance that the face would be described so, as a geometric mean over the statements.

        Whoever lists several attributes picks them from all that the face has. So a face that has many others, of which
        nothing was said, is less likely to be the one that is meant. Whoever names a single one asks for just that.
        """
        listed = np.count_nonzero(self.present)
        others = np.log(np.maximum(1, probabilities.sum(axis=1, dtype=np.float32) / max(1, listed)))
        weight = listed * np.clip((listed - 1) / (THOROUGH - 1), 0, 1)
        total = np.log(self._truth(probabilities).clip(FLOOR)).sum(axis=0) - weight * others
        return np.exp(total / len(self.attributes))

    def best(
        self, probabilities: np.ndarray, count: int, among: np.ndarray | bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows and scores of at most `count` faces that fit, the best first."""
        rows = np.flatnonzero(self.fits(probabilities) & among)
        scores = self.scores(probabilities[rows])
        order = np.argsort(-scores, kind="stable")[:count]
        return rows[order], scores[order]

    def _truth(self, probabilities: np.ndarray) -> np.ndarray:
        """[statements, faces]: the chance that the statement holds."""
        stated = probabilities.T[self.attributes].astype(np.float32)
        return np.where(self.present[:, None], stated, 1 - stated)


def precedence(scores: np.ndarray, match: np.ndarray, fits: np.ndarray | bool) -> np.ndarray:
    """The order of a face's hits, the highest first: matches that fit the description, other matches, then the rest.

    A description is too weak a witness to outvote the face, so it only sorts the photos of the person who was found.
    """
    return scores + 2 * match + 2 * (match & fits)
