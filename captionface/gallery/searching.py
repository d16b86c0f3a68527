"""Answer a face, a description, or both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from captionface.embeddings import Embeddings
from captionface.errors import DataError, DescriptionError, OnError, UsageError
from captionface.faces.finder import BATCH, Box, Choice, Face
from captionface.fuser import has_text
from captionface.gallery.browsing import Entry, entry, rounded
from captionface.gallery.index import Index, Part
from captionface.gallery.inputs import Source, checked, is_saved
from captionface.gallery.record import Record, StoredFace, stacked
from captionface.model.thresholds import check_fpir, quality_of
from captionface.pipeline import CaptionFace
from captionface.text.description import Description, precedence

MAX_HITS = 10_000
KNOWN = "such as gender, youth, hair, beard, glasses, hat, makeup, a smile or the shape of the face"


@dataclass(frozen=True)
class Query:
    image: Source | None = None  # a photo, a folder of them, or faces that are already embedded
    text: str | None = None


@dataclass(frozen=True)
class Hit(Entry):
    score: float  # the likeness of the two faces; without a query face, how well the description fits
    match: bool | None  # whether the score is above the threshold; None without a query face
    threshold: float | None
    fits: bool | None  # whether the description fits; None without one


@dataclass(frozen=True)
class Result:
    image: str | None  # the query's
    box: Box | None
    faces_in_image: int
    text: str | None
    understood: dict[str, bool]  # the attributes that were read from the text, present or absent
    hits: list[Hit]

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

    def run(self, queries: Iterable[Query], face: Choice, aligned: bool, on_error: OnError) -> Iterator[Result]:
        probes = (probe for query in queries for probe in self._probes(query, face, aligned, on_error))
        while batch := list(islice(probes, BATCH)):
            faces = {row: probe for row, probe in enumerate(batch) if probe.face or probe.embedded}
            embedded = self._embedded(list(faces.values())) if faces else None
            with self._index.reading() as parts:
                results = self._by_face(parts, list(faces.values()), embedded) if embedded else []
                found = dict(zip(faces, results, strict=True))
                results = [found.get(row) or self._by_text(parts, probe) for row, probe in enumerate(batch)]
            yield from results

    def _probes(self, query: Query, face: Choice, aligned: bool, on_error: OnError) -> Iterator[Probe]:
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
                checked(saved, "embeddings" if saved is source else source, self._model)
                yield from (Probe(text, description, embedded=(saved, row)) for row in range(len(saved.paths)))
            else:
                batches = self._model.finder.batches(source, face, aligned, on_error)
                yield from (Probe(text, description, found) for batch in batches for found in batch)
        except (DataError, DescriptionError) as error:
            on_error(error)

    def _embedded(self, probes: Sequence[Probe]) -> Embeddings:
        """A description is fused into its photo's vector, as a caption would be."""
        fresh = [probe for probe in probes if probe.face]
        faces, texts = [p.face for p in fresh if p.face], [p.text if p.description else None for p in fresh]
        made, rows = self._model.embed_faces(faces, texts, attributes=False), iter(range(len(fresh)))
        sources = [probe.embedded or (made, next(rows)) for probe in probes]
        return Embeddings.joined([source.take(slice(row, row + 1)) for source, row in sources])

    def _by_face(self, parts: Sequence[Part], probes: Sequence[Probe], embedded: Embeddings) -> list[Result]:
        self._record.check_fingerprint(embedded.fingerprint)
        size, results = sum(int(np.count_nonzero(part.alive)) for part in parts), []
        for row, ids in enumerate(self._proposed(parts, probes, embedded.embeddings)):
            text, description = probes[row].text, probes[row].description
            quality, captioned = int(quality_of(embedded.details["damage"][row])), has_text(embedded.captions[row])
            thresholds = self._model.thresholds.in_gallery(self._fpir, size, quality, captioned)
            hits = self._ranked(self._record.faces(ids), embedded.embeddings[row], thresholds, description)
            where = embedded.paths[row], rounded(embedded.boxes[row]), embedded.faces_in_image[row]
            results.append(Result(*where, text, description.understood if description else {}, hits))
        return results

    def _proposed(self, parts: Sequence[Part], probes: Sequence[Probe], vectors: np.ndarray) -> list[np.ndarray]:
        """For each probe, the ids of the faces that could be among its hits."""
        alike = defaultdict(list)  # probes with one text are searched together
        for row, probe in enumerate(probes):
            alike[probe.text].append(row)
        proposed: list[list[np.ndarray]] = [[np.zeros(0, int)] for _ in probes]
        for rows in alike.values():
            description = probes[rows[0]].description
            for part, keep in product(parts, (description.allows, description.fits) if description else (None,)):
                for row, ids in zip(rows, part.nearest(vectors[rows], self._k, keep), strict=True):
                    proposed[row].append(self._record.nearest(ids, vectors[row], self._k))
        return list(map(np.concatenate, proposed))

    def _ranked(
        self, faces: Sequence[StoredFace], vector: np.ndarray, thresholds: np.ndarray, description: Description | None
    ) -> list[Hit]:
        if not faces:
            return []
        scores = (stacked([face.vector for face in faces]).astype(np.float32) @ vector).clip(-1, 1)
        qualities = quality_of(np.array([face.damage for face in faces]))
        limits = thresholds[qualities, [int(face.caption is not None) for face in faces]]
        fits = description.fits(stacked([face.attributes for face in faces])) if description else None
        order = np.argsort(-precedence(scores, scores > limits, False if fits is None else fits), kind="stable")
        return [
            self._hit(faces[i], float(scores[i]), float(limits[i]), None if fits is None else bool(fits[i]))
            for i in order[: self._k]
        ]

    def _by_text(self, parts: Sequence[Part], probe: Probe) -> Result:
        assert probe.description
        scores: dict[int | None, float] = {}
        for part in parts:
            rows, values = probe.description.best(part.attributes, self._k, part.alive)
            scores |= dict(zip(part.ids[rows].tolist(), values.tolist(), strict=True))
        faces = sorted(self._record.faces(np.array(list(scores))), key=lambda face: -scores[face.id])
        hits = [self._hit(face, scores[face.id], None, True) for face in faces[: self._k]]
        return Result(None, None, 0, probe.text, probe.description.understood, hits)

    def _hit(self, face: StoredFace, score: float, threshold: float | None, fits: bool | None) -> Hit:
        match = None if threshold is None else score > threshold
        return Hit(**vars(entry(self._record, face)), score=score, match=match, threshold=threshold, fits=fits)
