"""Sort a gallery's faces into people. Only new faces are searched for, and no face is taken from a person."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from captionface.fusion.thresholds import Thresholds
from captionface.gallery.clustering import join_clusters
from captionface.gallery.neighbours import nearest
from captionface.gallery.pools import PoolScorer, rows_of, summed
from captionface.gallery.record import AMONG, Record, StoredFace, listed, vectors_of

FPIR = 0.01  # the share of faces that may be put with an impostor, as in a search

NEIGHBOURS, FACES_AT_ONCE = 20, 50_000

UNSEEN = "SELECT id FROM faces WHERE id > coalesce(?, 0) UNION SELECT face FROM members WHERE cluster IS NULL"
WITH_THEIR_PEOPLE = f"faces.id IN {AMONG} OR members.person IN (SELECT person FROM members WHERE face IN {AMONG})"
INFER = """
INSERT INTO members VALUES (?1, ?2, 'inferred', ?3) ON CONFLICT (face) DO UPDATE SET person = ?2, cluster = ?3
"""


@dataclass(frozen=True)
class Grouped:
    """What grouping did, and what the gallery holds afterwards.

    Attributes:
        faces: How many faces it gave to a person.
        named: How many of those thereby have a name, which is marked as inferred.
        people: How many people there are, with or without a name.
        ungrouped: How many faces belong to nobody.
    """

    faces: int
    named: int
    people: int
    ungrouped: int


def was_grouped(record: Record) -> bool:
    """Return whether grouping has ever run on the gallery."""
    return record.value("SELECT grouped FROM state") is not None


def count_ungrouped(record: Record) -> int:
    """Count the faces that belong to nobody."""
    return record.count() - int(record.value("SELECT count(*) FROM members"))


def group(record: Record, thresholds: Thresholds) -> Grouped:
    """Do `Gallery.group`. Call this inside `editing`."""
    seen, moved, named = record.value("SELECT grouped FROM state"), 0, 0
    if unseen := record.column(UNSEEN, seen):
        faces = _involved(record, unseen)
        clusters, parties = _joined(faces, set(unseen), thresholds, record.count())
        by_party, first_of, changes = defaultdict(list), dict[int, int](), []
        for face, cluster, party in zip(faces, clusters, parties, strict=True):
            by_party[party].append((face, first_of.setdefault(cluster, face.id)))
        for members in sorted(by_party.values(), key=len, reverse=True):  # so that the largest get the lowest ids
            held = [face for face, _ in members if face.person]
            if not held and len(members) == 1:
                continue
            sizes = Counter(face.person for face in held)
            keeper = max(held, key=lambda face: (face.settled, sizes[face.person]), default=None)
            person = keeper.person if keeper else record.new_person(None, settled=False)
            changes += [(f.id, person, cluster) for f, cluster in members if (f.person, f.cluster) != (person, cluster)]
            moved += (joining := len(members) - sizes[person])
            named += joining if keeper and keeper.name else 0
        record.executemany(INFER, changes)
        seen = max(seen or 0, *unseen)
    record.execute("UPDATE state SET grouped = ?1 WHERE grouped IS NOT ?1", [seen or 0])
    return Grouped(moved, named, record.value("SELECT count(*) FROM people"), count_ungrouped(record))


def _involved(record: Record, unseen: Sequence[int]) -> list[StoredFace]:
    """Return the unseen faces, their nearest other faces, and all faces of the people among both."""
    if len(unseen) * NEIGHBOURS >= record.count():
        return record.faces_where("1")
    queries, ids = vectors_of(record.faces(unseen)), list(unseen)
    for part, _, vectors in record.scan(rows=FACES_AT_ONCE):
        if (others := ~np.isin(part, unseen)).any():  # or a burst of new photos would find only itself
            near = nearest(queries, vectors[others].astype(np.float32), NEIGHBOURS)
            ids += part[others][np.unique(near[near >= 0])].tolist()
    return record.faces_where(WITH_THEIR_PEOPLE, *[listed(ids)] * 2)


def _joined(
    faces: Sequence[StoredFace], unseen: set[int], thresholds: Thresholds, size: int
) -> tuple[list[int], list[int]]:
    """Return a number for each face's cluster, and one for its party, after joining."""
    parties = _numbered([face.person or -face.id for face in faces])
    clusters = _numbered([(face.person, face.cluster or -face.id) for face in faces])
    party_of, changed = np.zeros(clusters.max() + 1, int), np.zeros(clusters.max() + 1, bool)
    party_of[clusters] = parties
    changed[clusters[[face.id in unseen for face in faces]]] = True
    scenes: list[set[Hashable]] = [set() for _ in range(parties.max() + 1)]
    by_photo = sorted(zip(faces, parties.tolist(), strict=True), key=lambda pair: pair[0].photo)
    for photo, run in groupby(by_photo, lambda pair: pair[0].photo):
        together = list(run)
        # Two tracks of a video overlap if one of them spans the other's start. A photo's faces all start at 0.
        starts = np.unique([face.since or 0 for face, _ in together]) if len(together) > 1 else np.zeros(0)
        for face, party in together if len(starts) else ():
            spanned = starts[(starts >= (face.since or 0)) & (starts <= (face.until or 0))]
            scenes[party].update((photo, start) for start in spanned.tolist())
    settled = set(parties[[bool(face.settled) for face in faces]].tolist())
    sums, scorer = summed(rows_of(faces, thresholds), clusters), PoolScorer(thresholds, FPIR, size)
    new_clusters, new_parties = join_clusters(scorer, sums, changed, party_of, scenes, settled)
    return new_clusters[clusters].tolist(), new_parties[parties].tolist()


def _numbered(keys: Sequence[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
