"""Answer a face, a description, a person, or several of these."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from captionface.errors import DataError, DescriptionError, UsageError
from captionface.faces.finder import BATCH, Box, Face, InputOptions
from captionface.fusion.embeddings import Embeddings
from captionface.fusion.predictor import has_text
from captionface.fusion.thresholds import NEVER, check_fpir
from captionface.gallery import migrating, people
from captionface.gallery.browsing import Entry, entries, entry, rounded
from captionface.gallery.describing import Described, Describer, Interpretation, explanation
from captionface.gallery.index import Index, Part
from captionface.gallery.inputs import Source, is_saved
from captionface.gallery.matching import QueryFace, Scored, may_hide_matches, score_faces
from captionface.gallery.record import Record, estimates, vectors_of
from captionface.migration import migrate
from captionface.pipeline import CaptionFace
from captionface.text.description import precedence

HITS, MAX_HITS = 10, 10_000
SPARE = 40  # candidates beyond the hits, since the nearest faces need not rank first
MAX_CANDIDATES = 4096  # in a crowd, their number grows eightfold until it passes this
TOO_LITTLE = "shows too little to be told from strangers' in a gallery of this size"


@dataclass(frozen=True)
class Query:
    """What to search for. At least one field is needed.

    Attributes:
        image: A photo, a folder of them, one face that was found, or faces that are already embedded.
        text: A description.
        person: The name or id of the one among whose faces to search.
    """

    image: Source | Face | None = None
    text: str | None = None
    person: people.Who | None = None


@dataclass(frozen=True)
class Hit(Entry):
    """A stored face that a query found, with all that an `Entry` has.

    Attributes:
        score: The cosine of the two faces. Without a query face, how well the description fits; for a person alone,
            the cosine to the mean of their faces.
        match: Whether the score is above the threshold. None without a query face.
        threshold: What the score had to exceed.
        fits: Whether the description fits. None without one.
        reason: Why the two faces cannot match, whatever their score.
    """

    score: float
    match: bool | None = None
    threshold: float | None = None
    fits: bool | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Result:
    """The answer to one query face, or to a query without a photo.

    Attributes:
        image: The query's photo.
        box: Its face.
        faces_in_image: How many faces that photo has.
        text: The query's description.
        understood: The attributes that were read from the text, present or absent.
        hits: The faces that were found, matches first.
        reason: Why the query's face can match nobody.
        reading: How the text was read, in words.
        ignored: The words of the text that were not used.
        notes: Sentences on race, and on faces of release 0.1.0, which have fewer estimates.
        person: The one among whose faces it searched, as the query gave them.
    """

    image: str | None
    box: Box | None
    faces_in_image: int
    text: str | None
    understood: dict[str, bool]
    hits: list[Hit]
    reason: str | None = None
    reading: str = ""
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    person: people.Who | None = None

    @property
    def match(self) -> bool | None:
        """Whether the query's face was found. None without one, since a description identifies nobody."""
        return None if self.image is None else any(hit.match for hit in self.hits)

    @property
    def explanation(self) -> str:
        """How the text was read and what was not used, as sentences. Empty without a text."""
        return explanation(self.reading, self.ignored, self.notes) if self.text else ""


class Probe(NamedTuple):
    """One face, or none, with the rest of its query. `description` is false if the text states nothing."""

    text: str | None
    description: Described | None
    who: people.Who | None
    person: int | None
    face: Face | None = None
    embedded: tuple[Embeddings, int] | None = None


class Searcher:
    """One call of `Gallery.search_many`. Raises UsageError if `k` or `fpir` is out of range."""

    def __init__(self, record: Record, index: Index, model: CaptionFace, k: int | None, fpir: float) -> None:
        check_fpir(fpir)
        if k is not None and not 1 <= k <= MAX_HITS:
            raise UsageError(f"k must be 1 to {MAX_HITS:,}, not {k}")
        self._record, self._index, self._model, self._fpir = record, index, model, fpir
        self._limit, self._k, self._describer = k, k or HITS, Describer(record)

    def run(self, queries: Iterable[Query], options: InputOptions) -> Iterator[Result]:
        """Yield a result for each chosen face of each query, in their order."""
        probes = (probe for query in queries for probe in self._probes(query, options))
        while batch := list(islice(probes, BATCH)):
            faces = {row: probe for row, probe in enumerate(batch) if probe.face or probe.embedded}
            if embedded := self._embedded(list(faces.values())):
                migrating.migrate(self._record, self._model)
            with self._index.reading() as parts:
                results = self._by_face(parts, list(faces.values()), embedded) if embedded else []
                found = dict(zip(faces, results, strict=True))
                results = [found.get(row) or self._without_face(parts, probe) for row, probe in enumerate(batch)]
            yield from results

    def _probes(self, query: Query, options: InputOptions) -> Iterator[Probe]:
        source, text = query.image, query.text if has_text(query.text) else None
        if source is None and text is None and query.person is None:
            raise UsageError("a search needs a photo, a description or a person")
        try:
            with self._record.reading():
                person, width = (
                    None if query.person is None else people.find(self._record, query.person),
                    self._record.width,
                )
            description = self._describer.read(text, alone=source is None) if text else None
            probe = Probe(text, description, query.person, person)
            if source is None:
                yield probe
            elif isinstance(source, Face):
                yield probe._replace(face=source)
            elif isinstance(source, Embeddings) or is_saved(source):
                saved = source if isinstance(source, Embeddings) else Embeddings.load(source)  # type: ignore[arg-type]
                saved = migrate(saved, self._model, name := "embeddings" if saved is source else source)
                if saved.embeddings.shape[1] != width:  # the gallery's may be from other weights, or it may be empty
                    saved.check(name, self._model.width)
                yield from (probe._replace(embedded=(saved, row)) for row in range(len(saved.paths)))
            else:
                batches = self._model.finder.batches(source, options)
                yield from (probe._replace(face=found) for batch in batches for found in batch)
        except (DataError, DescriptionError) as error:
            options.fail(error)

    def _embedded(self, probes: Sequence[Probe]) -> list[Embeddings]:
        """Each probe's face. A description is fused into its photo's vector, as a caption would be."""
        fresh = [probe for probe in probes if probe.face]
        faces, texts = (
            [p.face for p in fresh if p.face],
            [p.description.caption if p.description else None for p in fresh],
        )
        made, rows = self._model.embed_faces(faces, texts, attributes=False), iter(range(len(fresh)))
        sources = [probe.embedded or (made, next(rows)) for probe in probes]
        return [source.take(slice(row, row + 1)) for source, row in sources]

    def _searched(self, parts: Sequence[Part], probe: Probe) -> Sequence[Part]:
        """The parts, narrowed to the probe's person if it has one."""
        if probe.person is None:
            return parts
        ids = self._record.members(probe.person)
        return [replace(part, alive=part.alive & np.isin(part.ids, ids)) for part in parts]

    def _result(self, parts: Sequence[Part], probe: Probe, hits: list[Hit]) -> Result:
        read = Interpretation() if probe.description is None else probe.description.interpretation(parts)
        return Result(None, None, 0, probe.text, hits=hits, person=probe.who, **vars(read))

    def _by_face(self, parts: Sequence[Part], probes: Sequence[Probe], faces: Sequence[Embeddings]) -> list[Result]:
        self._record.check_fingerprint(self._model.fingerprint)
        query_faces = self._query_faces(faces, sum(int(np.count_nonzero(part.alive)) for part in parts))
        candidates, results = 2 * self._k + SPARE, []
        proposed = self._proposed(parts, probes, np.stack([one.vector for one in query_faces]), candidates, self._k)
        for probe, face, one, ids in zip(probes, faces, query_faces, proposed, strict=True):
            why = one.assessed.reasons[0] or (TOO_LITTLE if one.lowest >= NEVER else None)
            reason, hits = why and f"the face in {face.paths[0]} {why}", []
            if len(ids):
                hits = self._ranked(self._scored(parts, probe, one, ids, candidates), probe.description, reason)
            result, box, count = self._result(parts, probe, hits), rounded(face.boxes[0]), face.faces_in_image[0]
            results.append(replace(result, image=face.paths[0], box=box, faces_in_image=count, reason=reason))
        return results

    def _query_faces(self, faces: Sequence[Embeddings], size: int) -> list[QueryFace]:
        thresholds, vectors = self._model.thresholds, np.concatenate([face.embeddings for face in faces])
        assessed, made = thresholds.assess(vectors, np.concatenate([face.details["damage"] for face in faces])), []
        for row, face in enumerate(faces):
            base = thresholds.in_gallery(self._fpir, size, int(assessed.qualities[row]), has_text(face.captions[0]))
            made.append(QueryFace(vectors[row], assessed.take([row]), base, face.originals is not None))
        return made

    def _scored(self, parts: Sequence[Part], probe: Probe, face: QueryFace, ids: np.ndarray, candidates: int) -> Scored:
        """The proposed faces, or more of them if impostors may have taken every place."""
        while True:
            scored = score_faces(face, self._record.faces(ids), self._model.thresholds)
            if candidates > MAX_CANDIDATES or not may_hide_matches(face, scored, candidates, self._k):
                return scored
            candidates *= 8
            (ids,) = self._proposed(parts, [probe], face.vector[None], candidates, candidates // 4)

    def _proposed(
        self, parts: Sequence[Part], probes: Sequence[Probe], vectors: np.ndarray, candidates: int, sure: int
    ) -> list[np.ndarray]:
        """For each probe, the ids of its `candidates` nearest faces. Product codes promise only the first `sure`."""
        alike = defaultdict(list)  # probes with one text and person are searched together
        for row, probe in enumerate(probes):
            alike[probe.text, probe.person].append(row)
        proposed: list[list[np.ndarray]] = [[np.zeros(0, int)] for _ in probes]
        for rows in alike.values():
            description = probes[rows[0]].description
            filters = (description.allows, description.fits) if description else (None,)
            for part, keep in product(self._searched(parts, probes[rows[0]]), filters):
                count = candidates if part.exact else sure
                nearest = part.nearest(vectors[rows], count, partial(keep, part.ids) if keep else None)
                for row, ids in zip(rows, nearest, strict=True):
                    proposed[row].append(self._record.nearest(ids, vectors[row], candidates))
        return list(map(np.concatenate, proposed))

    def _ranked(self, scored: Scored, description: Described | None, reason: str | None) -> list[Hit]:
        ids, attributes = np.array([face.id for face in scored.faces]), [face.attributes for face in scored.faces]
        fits = description.fits(ids, estimates(attributes)) if description else None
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

    def _without_face(self, parts: Sequence[Part], probe: Probe) -> Result:
        scores = self._scores_without_face(parts, probe, self._k if probe.description else self._limit)
        return self._listed(parts, probe, list(scores), scores)

    def _scores_without_face(self, parts: Sequence[Part], probe: Probe, count: int | None) -> dict[int, float]:
        """By their ids, the `count` best faces for a description or a person. None takes all."""
        if probe.description:
            return probe.description.best(self._searched(parts, probe), count or max(1, self._record.count()))
        if not (faces := self._record.faces(self._record.members(probe.person or 0))):
            return {}
        mean = (vectors := vectors_of(faces)).mean(axis=0)
        cosines = (vectors @ mean / np.linalg.norm(mean)).clip(-1, 1)
        return {faces[row].id: float(cosines[row]) for row in np.argsort(-cosines, kind="stable")[:count]}

    def _listed(self, parts: Sequence[Part], probe: Probe, ids: Sequence[int], scores: dict[int, float]) -> Result:
        fits, found = True if probe.description else None, entries(self._record, ids)
        return self._result(parts, probe, [Hit(**vars(face), score=scores[face.id], fits=fits) for face in found])
