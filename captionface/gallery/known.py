"""Decide which of a gallery's people some faces show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from captionface.fusion.thresholds import NEVER, Thresholds
from captionface.gallery.pools import OFFSET, VECTOR, Pools, PoolScorer, rows_of, summed
from captionface.gallery.record import StoredFace

SINGLE_FACES = 32  # the nearest stored faces, which are also tried one by one
FACES_AT_ONCE = 64


class Candidate(NamedTuple):
    """A person for a face, with the cosine and the threshold of the comparison that came out best."""

    person: int
    score: float
    threshold: float

    @property
    def margin(self) -> float:
        """How far the score is above the threshold. It is a match if this is positive."""
        return self.score - self.threshold


class KnownPeople:
    """People with all their faces.

    A face matches a person if it matches the mean of their faces, which averages noise away, or any single one, which
    serves a person whose photos span many years. Each way is allowed half of the false matches.

    Args:
        faces: The people's faces.
        thresholds: The model's.
        fpir: The share of impostors' faces that may match anyone.
    """

    def __init__(self, faces: Sequence[StoredFace], thresholds: Thresholds, fpir: float = 0.01) -> None:
        self.names = {face.person: face.name for face in faces}
        self._thresholds, self._scorer = thresholds, PoolScorer(thresholds, fpir, 2 * len(faces))
        if faces:
            self._people, self._owners = np.unique([face.person or 0 for face in faces], return_inverse=True)
            self._rows = rows_of(faces, thresholds)
            self._pools = Pools.of(summed(self._rows, self._owners))

    def candidates(self, faces: Sequence[StoredFace]) -> list[list[Candidate]]:
        """Return for each face the people that it matches, the surest first, or else the nearest one alone."""
        if not self.names:
            return [[] for _ in faces]
        parts = (faces[first : first + FACES_AT_ONCE] for first in range(0, len(faces), FACES_AT_ONCE))
        return [found for part in parts for found in self._candidates(rows_of(part, self._thresholds))]

    def assign(
        self, faces: Sequence[StoredFace], found: Sequence[list[Candidate]] | None = None
    ) -> list[tuple[Candidate | None, bool]]:
        """Match the faces of one photo or video. No person gets two faces that are seen together.

        Args:
            faces: Those of one file.
            found: Their `candidates`, if those are known already.

        Returns:
            For each face its person and True; or else the nearest person, if there is any, and False.
        """
        found, chosen = found or self.candidates(faces), dict[int, Candidate]()
        matches = [(row, one) for row, candidates in enumerate(found) for one in candidates if one.margin > 0]
        for row, one in sorted(matches, key=lambda match: -match[1].margin):
            rivals = (faces[other] for other, taken in chosen.items() if taken.person == one.person)
            if row not in chosen and not any(map(faces[row].appears_with, rivals)):
                chosen[row] = one
        return [(chosen.get(row) or next(iter(found[row]), None), row in chosen) for row in range(len(faces))]

    def _candidates(self, rows: np.ndarray) -> list[list[Candidate]]:
        cosines, pooled = rows[:, VECTOR] @ self._rows[:, VECTOR].T, rows[:, VECTOR] @ self._pools.vectors.T
        count, found = min(SINGLE_FACES, len(self._rows)), []
        for row, singles, means in zip(rows, cosines, pooled, strict=True):
            face, near = Pools.of(row), np.argpartition(self._rows[:, OFFSET] - singles, count - 1)[:count]
            people = np.concatenate([self._people, self._people[self._owners[near]]])
            scores = np.concatenate([means, singles[near]]).clip(-1, 1)
            limits = np.concatenate(
                [self._scorer.thresholds(face, p) for p in (self._pools, Pools.of(self._rows[near]))]
            )
            margins, best = scores - limits.clip(max=NEVER), dict[int, Candidate]()
            for i in np.argsort(-margins)[: max(1, np.count_nonzero(margins > 0))] if row.any() else ():
                person = int(people[i])
                best.setdefault(person, Candidate(person, float(scores[i]), min(NEVER, float(limits[i]))))
            found.append(list(best.values()))
        return found
