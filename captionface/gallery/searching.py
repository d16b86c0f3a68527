"""Answer a face, a description, or both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from captionface.errors import DataError, DescriptionError, UsageError
from captionface.faces.finder import BATCH, Box, Face, InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.predictor import has_text
from captionface.fusion.thresholds import NEVER, check_fpir
from captionface.gallery import migrating
from captionface.gallery.browsing import Entry, entry, rounded
from captionface.gallery.index import Index, Part
from captionface.gallery.inputs import Source, is_saved
from captionface.gallery.matching import QueryFace, Scored, may_hide_matches, score_faces
from captionface.gallery.record import Record, stacked
from captionface.migration import migrate
from captionface.pipeline import CaptionFace
from captionface.text.description import Description, precedence

MAX_HITS = 10_000
SPARE = 40  # candidates beyond the hits, since the nearest faces need not rank first
MAX_CANDIDATES = 4096  # in a crowd, their number grows eightfold until it passes this
TOO_LITTLE = "shows too little to be told from strangers' in a gallery of this size"
KNOWN = "such as gender, youth, hair, beard, glasses, hat, makeup, a smile or the shape of the face"


@dataclass(frozen=True)
class Query:
    image: Source | None = None  # a photo, a folder of them, or faces that are already embedded
    text: str | None = None


@dataclass(frozen=True)
class Hit(Entry):
    """A stored face that a query found."""

    score: float  # the cosine of the two faces; without a query face, how well the description fits
    match: bool | None  # whether the score is above the threshold; None without a query face
    threshold: float | None
    fits: bool | None  # whether the description fits; None without one
    reason: str | None = None  # why the two faces cannot match, whatever their score


@dataclass(frozen=True)
class Result:
    """The answer to one query face, or to a description."""

    image: str | None  # the query's
    box: Box | None
    faces_in_image: int
    text: str | None
    understood: dict[str, bool]  # the attributes that were read from the text, present or absent
    hits: list[Hit]  # matches first
    reason: str | None = None  # why the query's face can match nobody

    @property
    def match(self) -> bool | None:
        """Whether the query's face was found. None for a description alone, which identifies nobody."""
        return None if self.image is None else any(hit.match for hit in self.hits)


class Probe(NamedTuple):
    """One face, or none, with its text."""

    text: str | None
    description: Description | None
    face: Face | None = None
    embedded: tuple[Embeddings, int] | None = None


class Searcher:
    def __init__(self, record: Record, index: Index, model: CaptionFace, k: int, fpir: float) -> None:
        check_fpir(fpir)
        if not 1 <= k <= MAX_HITS:
            raise UsageError(f"k must be 1 to {MAX_HITS:,}, not {k}")
        self._record, self._index, self._model, self._k, self._fpir = record, index, model, k, fpir

    def run(self, queries: Iterable[Query], options: InputOptions) -> Iterator[Result]:
        probes = (probe for query in queries for probe in self._probes(query, options))
        while batch := list(islice(probes, BATCH)):
            faces = {row: probe for row, probe in enumerate(batch) if probe.face or probe.embedded}
            if embedded := self._embedded(list(faces.values())):
                migrating.migrate(self._record, self._model)
            with self._index.reading() as parts:
                results = self._by_face(parts, list(faces.values()), embedded) if embedded else []
                found = dict(zip(faces, results, strict=True))
                results = [found.get(row) or self._by_text(parts, probe) for row, probe in enumerate(batch)]
            yield from results

    def _probes(self, query: Query, options: InputOptions) -> Iterator[Probe]:
        source, text = query.image, query.text if has_text(query.text) else None
        if source is None and text is None:
            raise UsageError("a search needs a photo, a description, or both")
        try:
            description = Description.read(text) if text else None
            if source is None:
                if description is None:
                    raise DescriptionError(f"{text!r}: states nothing that the model knows of faces, {KNOWN}")
                yield Probe(text, description)
            elif isinstance(source, Embeddings) or is_saved(source):
                saved = source if isinstance(source, Embeddings) else Embeddings.load(source)  # type: ignore[arg-type]
                saved = migrate(saved, self._model, "embeddings" if saved is source else source)
                yield from (Probe(text, description, embedded=(saved, row)) for row in range(len(saved.paths)))
            else:
                batches = self._model.finder.batches(source, options)
                yield from (Probe(text, description, found) for batch in batches for found in batch)
        except (DataError, DescriptionError) as error:
            options.fail(error)

    def _embedded(self, probes: Sequence[Probe]) -> list[Embeddings]:
        """Each probe's face. A description is fused into its photo's vector, as a caption would be."""
        fresh = [probe for probe in probes if probe.face]
        faces, texts = [p.face for p in fresh if p.face], [p.text if p.description else None for p in fresh]
        made, rows = self._model.embed_faces(faces, texts, attributes=False), iter(range(len(fresh)))
        sources = [probe.embedded or (made, next(rows)) for probe in probes]
        return [source.take(slice(row, row + 1)) for source, row in sources]

    def _by_face(self, parts: Sequence[Part], probes: Sequence[Probe], faces: Sequence[Embeddings]) -> list[Result]:
        self._record.check_fingerprint(self._model.fingerprint)
        query_face = self._asked(faces, sum(int(np.count_nonzero(part.alive)) for part in parts))
        candidates, results = 2 * self._k + SPARE, []
        proposed = self._proposed(parts, probes, np.stack([one.vector for one in query_face]), candidates, self._k)
        for probe, face, one, ids in zip(probes, faces, query_face, proposed, strict=True):
            why = one.assessed.reasons[0] or (TOO_LITTLE if one.lowest >= NEVER else None)
            reason, hits = why and f"the face in {face.paths[0]} {why}", []
            if len(ids):
                hits = self._ranked(self._judged(parts, probe, one, ids, candidates), probe.description, reason)
            where = face.paths[0], rounded(face.boxes[0]), face.faces_in_image[0]
            understood = probe.description.understood if probe.description else {}
            results.append(Result(*where, probe.text, understood, hits, reason))
        return results

    def _asked(self, faces: Sequence[Embeddings], size: int) -> list[QueryFace]:
        thresholds, vectors = self._model.thresholds, np.concatenate([face.embeddings for face in faces])
        assessed, query_face = (
            thresholds.assess(vectors, np.concatenate([face.details["damage"] for face in faces])),
            [],
        )
        for row, face in enumerate(faces):
            base = thresholds.in_gallery(self._fpir, size, int(assessed.qualities[row]), has_text(face.captions[0]))
            query_face.append(QueryFace(vectors[row], assessed.take([row]), base, face.originals is not None))
        return query_face

    def _judged(
        self, parts: Sequence[Part], probe: Probe, query_face: QueryFace, ids: np.ndarray, candidates: int
    ) -> Scored:
        """The proposed faces, or more of them if impostors may have taken every place."""
        while True:
            scored = score_faces(query_face, self._record.faces(ids), self._model.thresholds)
            if candidates > MAX_CANDIDATES or not may_hide_matches(query_face, scored, candidates, self._k):
                return scored
            candidates *= 8
            (ids,) = self._proposed(parts, [probe], query_face.vector[None], candidates, candidates // 4)

    def _proposed(
        self, parts: Sequence[Part], probes: Sequence[Probe], vectors: np.ndarray, candidates: int, sure: int
    ) -> list[np.ndarray]:
        """For each probe, the ids of its `candidates` nearest faces. Product codes promise only the first `sure`."""
        alike = defaultdict(list)  # probes with one text are searched together
        for row, probe in enumerate(probes):
            alike[probe.text].append(row)
        proposed: list[list[np.ndarray]] = [[np.zeros(0, int)] for _ in probes]
        for rows in alike.values():
            description = probes[rows[0]].description
            for part, keep in product(parts, (description.allows, description.fits) if description else (None,)):
                nearest = part.nearest(vectors[rows], candidates if part.exact else sure, keep)
                for row, ids in zip(rows, nearest, strict=True):
                    proposed[row].append(self._record.nearest(ids, vectors[row], candidates))
        return list(map(np.concatenate, proposed))

    def _ranked(self, scored: Scored, description: Description | None, reason: str | None) -> list[Hit]:
        fits = description.fits(stacked([face.attributes for face in scored.faces])) if description else None
        match, reasons, hits = scored.match, scored.assessed.reasons, []
        order = np.argsort(-precedence(scored.normalised, match, False if fits is None else fits), kind="stable")
        for i in order[: self._k]:
            face, threshold = entry(self._record, scored.faces[i]), float(scored.thresholds[i])
            why = reasons[i] or (TOO_LITTLE if threshold >= NEVER else None)
            hit = Hit(
                **vars(face),
                score=float(scored.scores[i]),
                match=bool(match[i]),
                threshold=threshold,
                fits=None if fits is None else bool(fits[i]),
                reason=reason or (why and f"the face in {face.image} {why}"),
            )
            hits.append(hit)
        return hits

    def _by_text(self, parts: Sequence[Part], probe: Probe) -> Result:
        assert probe.description
        scores: dict[int | None, float] = {}
        for part in parts:
            rows, values = probe.description.best(part.attributes, self._k, part.alive)
            scores |= dict(zip(part.ids[rows].tolist(), values.tolist(), strict=True))
        faces = sorted(self._record.faces(np.array(list(scores))), key=lambda face: -scores[face.id])
        hits = [
            Hit(**vars(entry(self._record, face)), score=scores[face.id], match=None, threshold=None, fits=True)
            for face in faces[: self._k]
        ]
        return Result(None, None, 0, probe.text, probe.description.understood, hits)
