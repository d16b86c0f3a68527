"""Search without a limit on the hits: find all of them, and describe one page."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from captionface.errors import UsageError
from captionface.faces.finder import InputOptions
from captionface.fusion.thresholds import NEVER, Assessment
from captionface.gallery.describing import Described
from captionface.gallery.index import Index, Part
from captionface.gallery.matching import QueryFace, Scored, score_faces
from captionface.gallery.record import Record, estimates
from captionface.gallery.searching import Hit, Probe, Query, Result, Searcher
from captionface.pipeline import CaptionFace
from captionface.text.description import precedence

NEAREST = 24  # faces that do not match, which follow the matches
FIRST_HITS, GROWTH = 200, 2


@dataclass(frozen=True)
class Found:
    """A page of all that a query finds.

    Attributes:
        result: The answer, whose `hits` are this page's.
        ids: Every face that matches, or without a query face every one that fits, in the order of the hits.
        total: How many hits all pages have: those faces, and for a query face then the 24 nearest that do not match.
    """

    result: Result
    ids: list[int]
    total: int


class PagedSearcher(Searcher):
    """One call of `Gallery.search_all`, for the hits in `window`."""

    def __init__(self, record: Record, index: Index, model: CaptionFace, fpir: float, window: slice) -> None:
        super().__init__(record, index, model, FIRST_HITS, fpir)
        self._window, self._ids, self._total = window, list[int](), 0

    def find(self, query: Query) -> Found:
        """Answer a query. Raises UsageError if it has several faces."""
        results = list(self.run([query], InputOptions()))
        if len(results) != 1:
            raise UsageError("search_all takes one photo or one face")
        return Found(results[0], self._ids, self._total)

    def _scored(self, parts: Sequence[Part], probe: Probe, face: QueryFace, ids: np.ndarray, candidates: int) -> Scored:
        """More and more of the nearest faces, until enough of them score too low to match."""
        batches, seen = [], np.zeros(0, int)
        while True:
            if len(fresh := np.setdiff1d(ids, seen)):
                batches.append(score_faces(face, self._record.faces(fresh), self._model.thresholds))
            scored, seen = _joined(batches), np.union1d(seen, fresh)
            lowest = face.lowest + min(0, scored.assessed.offsets.min())
            if face.lowest >= NEVER or np.count_nonzero(scored.scores > lowest) + NEAREST < candidates:
                return scored
            candidates *= GROWTH
            (ids,) = self._proposed(parts, [probe], face.vector[None], candidates, candidates // 4)

    def _ranked(self, scored: Scored, description: Described | None, reason: str | None) -> list[Hit]:
        ids, attributes = np.array([face.id for face in scored.faces]), [face.attributes for face in scored.faces]
        fits = description.fits(ids, estimates(attributes)) if description else False
        order = np.argsort(-precedence(scored.normalised, scored.match, fits), kind="stable")
        matches = int(np.count_nonzero(scored.match))
        self._ids, self._total = ids[order[:matches]].tolist(), min(len(ids), matches + NEAREST)
        if not len(rows := order[: self._total][self._window]):
            return []
        self._k, faces = len(rows), [scored.faces[row] for row in rows]
        page = Scored(faces, scored.scores[rows], scored.thresholds[rows], scored.assessed.take(rows))
        return super()._ranked(page, description, reason)

    def _without_face(self, parts: Sequence[Part], probe: Probe) -> Result:
        scores = self._scores_without_face(parts, probe, None)
        self._ids, self._total = list(scores), len(scores)
        return self._listed(parts, probe, self._ids[self._window], scores)


def _joined(batches: Sequence[Scored]) -> Scored:
    assessed = (np.concatenate(column) for column in zip(*(vars(b.assessed).values() for b in batches), strict=True))
    scores, thresholds = np.concatenate([b.scores for b in batches]), np.concatenate([b.thresholds for b in batches])
    return Scored([face for batch in batches for face in batch.faces], scores, thresholds, Assessment(*assessed))
