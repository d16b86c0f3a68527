"""`people group` beside DBSCAN on the same vectors, `identify` beside `search`, and what pooling a track gains."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from captionface import CaptionFace, Embeddings, Gallery, Query
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.celeba import read_celeba
from captionface.datasets.fairface import read_fairface
from captionface.datasets.rof import ENROLLED, read_rof
from captionface.faces import degrade
from captionface.faces.finder import BATCH
from captionface.fusion.embeddings import DETAILS
from captionface.gallery.entries import stored_faces
from captionface.gallery.known import KnownPeople
from captionface.gallery.record import StoredFace
from captionface.gallery.tracking import Track
from captionface.io.images import photos_under
from captionface.metrics.grouping import grouping_metrics
from captionface.metrics.resampling import mean_interval
from evaluation.catalogue import FACES, benchmark, summary, table
from evaluation.cells import Record, Rows, one_of, percent, span
from evaluation.result_files import read

DISTANCES = np.arange(0.2, 0.51, 0.02).round(2).tolist()  # one minus the cosine
SINGLES = "LFW, one photo of each person"
PROBES = 4000  # for `identify`
FRAMES, TRACKS, KNOWN_PHOTOS = (1, 2, 4, 8), 2, 5  # the last two for each person
SMALL_FRAMES = 4  # few people have more small photos


def embedded(model: CaptionFace, crops: np.ndarray) -> Embeddings:
    """Embed aligned faces without their estimates. Each gets its row's number as its path."""
    details, vectors, count = np.zeros(len(crops), DETAILS), [], len(crops)
    details["digest"] = [list(hashlib.sha256(b"%d" % row).digest()) for row in range(count)]
    for first in range(0, count, BATCH):
        features = model.encoder.encode(np.asarray(crops[first : first + BATCH]))
        vectors.append(model.vectors(features))
        details["damage"][first : first + BATCH] = features.severity
    paths, boxes = [f"/faces/{row}" for row in range(count)], np.zeros((count, 4), np.float32)
    return Embeddings(paths, boxes, np.concatenate(vectors), [None] * count, [1] * count, details, model.fingerprint)


def singly(faces: Embeddings, rows: np.ndarray) -> Embeddings:
    """Return the faces in these rows."""
    return Embeddings.joined(faces.take(slice(row, row + 1)) for row in rows)


def ours(model: CaptionFace, faces: Embeddings) -> np.ndarray:
    """Return the group that a gallery gives each face, or -1."""
    with tempfile.TemporaryDirectory() as folder, Gallery(folder, model) as gallery:
        gallery.add(faces)
        gallery.group()
        return np.array([face.group or -1 for face in reversed(gallery.faces())])


def dbscan(vectors: np.ndarray) -> Iterator[tuple[Record, np.ndarray]]:
    """Yield DBSCAN's settings and groups, for every distance and two sizes of a core point's neighbourhood."""
    from sklearn.cluster import DBSCAN
    from sklearn.neighbors import radius_neighbors_graph

    graph = radius_neighbors_graph(vectors, DISTANCES[-1], mode="distance", metric="cosine", include_self=True)
    for distance in DISTANCES:
        for least in (2, 3):
            groups = DBSCAN(distance, min_samples=least, metric="precomputed").fit_predict(graph)
            yield {"distance": distance, "min_samples": least}, groups


def compared(model: CaptionFace, name: str, faces: Embeddings, found: np.ndarray, people: np.ndarray) -> list[Record]:
    """Return our record, and then DBSCAN's for each of its settings. A photo without a face stays alone."""
    faces, groups, records = singly(faces, np.flatnonzero(found)), np.full(len(found), -1), []
    baselines = (({"system": "dbscan"} | settings, own) for settings, own in dbscan(faces.embeddings))
    for label, own in (({"system": "ours"}, ours(model, faces)), *baselines):
        groups[found] = own
        records.append({"set": name, "photos": len(found), **label, **grouping_metrics(groups, people)})
    return records


def with_best(records: list[Record], metric: str) -> list[Record]:
    """Return our record, and DBSCAN's at the settings that are best on these very faces."""
    return [records[0], max(records[1:], key=lambda record: record[metric])]


def as_before(records: list[Record], best: Record) -> list[Record]:
    """Return our record, and DBSCAN's at another set's best settings. With no two faces alike, its own best is none."""
    return [records[0], one_of(records, distance=best["distance"], min_samples=best["min_samples"])]


def faces_in(model: CaptionFace, paths: Sequence[Path]) -> tuple[Embeddings, np.ndarray]:
    """Return each photo's main face, and whether it has one."""
    crops, found = aligned_crops(paths)
    return embedded(model, crops), found


@benchmark("grouping-lfw", FACES, minutes=4)
def measure_lfw(lfw: Path) -> Iterator[Record]:
    model, paths = CaptionFace(), photos_under(lfw / "lfw")
    (faces, found), people = faces_in(model, paths), np.array([path.parent.name for path in paths])
    yield from (best := with_best(compared(model, "LFW", faces, found, people), "f"))
    first = np.unique(people, return_index=True)[1]
    yield from as_before(compared(model, SINGLES, singly(faces, first), found[first], people[first]), best[1])


@benchmark("grouping", FACES, minutes=7)
def measure_others(celeba: Path, fairface: Path) -> Iterator[Record]:
    model, photos = CaptionFace(), read_celeba(celeba)["test"]
    (faces, found), people = faces_in(model, [photo.path for photo in photos]), np.array([p.identity for p in photos])
    yield from (best := with_best(compared(model, "CelebA", faces, found, people), "bcubed_f"))
    yield from identified(model, singly(faces, np.flatnonzero(found)), people[found])
    faces, found = faces_in(model, [photo.path for photo in read_fairface(fairface)["test"]])
    yield from as_before(compared(model, "FairFace", faces, found, np.arange(len(found))), best[1])


def identified(model: CaptionFace, faces: Embeddings, people: np.ndarray) -> Iterator[Record]:
    """Every other person is known, by half of their photos. The other photos are probes."""
    rng, person = np.random.default_rng(0), np.unique(people, return_inverse=True)[1]
    enrolled = (person % 2 == 0) & (rng.random(len(person)) < 0.5)
    probes = rng.permutation(np.flatnonzero(~enrolled))[:PROBES]
    rows = stored_faces(faces, range(len(person)))
    known = KnownPeople(
        [rows[row]._replace(person=person[row] + 1) for row in np.flatnonzero(enrolled)], model.thresholds
    )
    names = {"identify": names_of(known, [rows[row] for row in probes]) - 1}
    with tempfile.TemporaryDirectory() as folder, Gallery(folder, model) as gallery:
        gallery.add(singly(faces, np.flatnonzero(enrolled)))
        hits = [result.hits[0] for result in gallery.search_many([Query(singly(faces, probes))], k=1)]
        person_at = dict(zip(faces.paths, person, strict=True))
        names["search"] = np.array([person_at[hit.image] if hit.match else -1 for hit in hits])
    mated = np.isin(person[probes], person[enrolled])
    for system, given in names.items():
        right = (given == person[probes])[mated]
        shares = {"right": right.mean(), "wrong": (~right & (given[mated] >= 0)).mean()}
        shares |= {
            "strangers_named": (given[~mated] >= 0).mean(),
            "interval": mean_interval(right, person[probes][mated]),
        }
        yield {"set": "identify", "system": system, "known_faces": int(enrolled.sum()), **shares}


def names_of(known: KnownPeople, faces: Sequence[StoredFace]) -> np.ndarray:
    """Return the person that each face matches, or 0."""
    return np.array([found[0].person if found and found[0].margin > 0 else 0 for found in known.candidates(faces)])


def poor_frame(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A face as one frame of a poor video might show it: moved a little, 14 pixels wide, noisy and compressed."""
    small = degrade.low_resolution(degrade.jitter(crop, rng), 14)
    return degrade.jpeg(degrade.sensor_noise(small, 6, rng), 40)


@benchmark("pooling", FACES, minutes=3)
def measure_pooling(rof: Path) -> Iterator[Record]:
    model, sets, rng = CaptionFace(), read_rof(rof), np.random.default_rng(0)
    numbers = {name: n for n, name in enumerate(sorted({photo.identity for photo in sets[ENROLLED]}), 1)}
    crops: dict[str, dict[int, list[np.ndarray]]] = {}
    for kind in (ENROLLED, "small"):
        pixels, found = aligned_crops([photo.path for photo in sets[kind]])  # as the benchmark of ROF has cached them
        crops[kind] = defaultdict(list)
        for row in rng.permutation(np.flatnonzero(found)):
            if person := numbers.get(sets[kind][row].identity):
                crops[kind][person].append(pixels[row])

    def faces(some: Sequence[np.ndarray]) -> list[StoredFace]:
        return stored_faces(embedded(model, np.stack(some)), range(len(some)))

    held = [face._replace(person=p) for p, own in crops[ENROLLED].items() for face in faces(own[:KNOWN_PHOTOS])]
    halves = [
        KnownPeople([face for face in held if (face.person or 0) % 2 == half], model.thresholds) for half in (0, 1)
    ]
    most, spare = FRAMES[-1], {p: own[KNOWN_PHOTOS:][:TRACKS] for p, own in crops[ENROLLED].items()}
    small = [(p, own[t * SMALL_FRAMES :][:SMALL_FRAMES]) for p, own in crops["small"].items() for t in range(TRACKS)]
    kinds = {
        "simulated": [(p, [poor_frame(crop, rng) for _ in range(most)]) for p, own in spare.items() for crop in own],
        "small photos": [(p, frames) for p, frames in small if len(frames) == SMALL_FRAMES],
    }
    for kind, tracks in ((kind, tracks) for kind, tracks in kinds.items() if tracks):
        people, frames = np.array([person for person, _ in tracks]), [faces(track) for _, track in tracks]
        counts = [count for count in FRAMES if count <= len(frames[0])]
        probes = {("pooled", count): [pooled(track[:count]) for track in frames] for count in counts}
        probes["best frame", counts[-1]] = [min(track, key=lambda face: face.damage) for track in frames]
        for (method, count), some in probes.items():
            even, odd = (names_of(known, some) for known in halves)  # each track is a stranger to one half
            right, named = np.where(people % 2, odd, even) == people, np.where(people % 2, even, odd) > 0
            shares = {"right": right.mean(), "interval": mean_interval(right, people), "strangers_named": named.mean()}
            yield {"frames_from": kind, "tracks": len(tracks), "method": method, "frames": count, **shares}


def pooled(frames: Sequence[StoredFace]) -> StoredFace:
    """Return what a video's track makes of these frames."""
    track = Track(frames[0])
    for frame in frames[1:]:
        track.extend(frame)
    return track.pooled


def system_of(record: Record) -> str:
    return "`people group`" if record["system"] == "ours" else f"DBSCAN at {record['distance']:.2f}"


def grouping_rows(records: Sequence[Record]) -> Rows:
    header = ["Photos", "", "Pairwise precision", "Recall", "BCubed precision", "Recall", "F"]
    header += ["With a stranger", "The same, in groups of three or more"]
    rows = []
    for r in records:
        names = ("precision", "recall", "bcubed_precision", "bcubed_recall", "bcubed_f")
        cells = ["–" if r["set"] in (SINGLES, "FairFace") else percent(r[name], 2) for name in names]
        rows.append(
            [
                f"{r['set']} ({r['photos']:,})",
                system_of(r),
                *cells,
                percent(r["with_stranger"]),
                percent(r["in_threes"]),
            ]
        )
    return [header, *rows]


@table
def grouping_lfw() -> Rows:
    return grouping_rows(read("grouping-lfw"))


@table
def grouping() -> Rows:
    return grouping_rows([record for record in read("grouping") if record["set"] != "identify"])


@table
def identify() -> Rows:
    rows = [["", "Known people: named rightly", "Named wrongly", "Strangers who get a name"]]
    for r in (record for record in read("grouping") if record["set"] == "identify"):
        shares = [span(r["right"], *r["interval"]), percent(r["wrong"], 2), percent(r["strangers_named"], 2)]
        rows.append([f"`{r['system']}`", *shares])
    return rows


@table
def pooling() -> Rows:
    rows = [["Frames from", "Frames", "Named rightly", "Strangers who get a name"]]
    for r in read("pooling"):
        frames = str(r["frames"]) if r["method"] == "pooled" else f"The best of {r['frames']}"
        shares = [span(r["right"], *r["interval"]), percent(r["strangers_named"])]
        rows.append([f"{r['frames_from'].capitalize()} ({r['tracks']} tracks)", frames, *shares])
    return rows


@summary("people", rank=10)
def lfw_summary() -> Rows:
    mine, theirs = (f"{percent(r['precision'])} / {percent(r['recall'])}" for r in read("grouping-lfw")[:2])
    return [["[Grouping](#grouping) LFW: pairwise precision / recall", mine, f"{theirs} (DBSCAN)"]]


@summary("people", rank=20)
def others_summary() -> Rows:
    lines = (
        ("Grouping CelebA: BCubed F", "CelebA", "bcubed_f", "DBSCAN"),
        ("FairFace's faces that are put with any other", "FairFace", "with_stranger", "DBSCAN"),
        ("[A known person is named](#identify)", "identify", "right", "`search`"),
    )
    rows = []
    for words, name, metric, baseline in lines:
        mine, theirs = (percent(record[metric]) for record in read("grouping") if record["set"] == name)
        rows.append([words, mine, f"{theirs} ({baseline})"])
    return rows


@summary("people", rank=30)
def pooling_summary() -> Rows:
    eight, one = (percent(one_of(read("pooling"), frames=count)["right"]) for count in (FRAMES[-1], 1))
    return [
        [f"[A track](#pooling-a-track) of {FRAMES[-1]} simulated poor frames is named", eight, f"{one} (one frame)"]
    ]
