"""A gallery against FAISS's flat search, at 10,000 to a million faces.

The galleries hold half of the captioned test people, and made-up people drawn from a Gaussian that is fitted to real
vectors. All queries are real faces.
"""

import hashlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from captionface import CaptionFace, Embeddings, Gallery, Query
from captionface.datasets.celeba import read_celeba
from captionface.datasets.photos import captioned
from captionface.runtime.openmp import load_faiss
from evaluation.catalogue import (
    FACES,
    benchmark,
    summary,
    table,
)
from evaluation.cells import (
    Record,
    Rows,
)
from evaluation.result_files import read

SIZES = (10_000, 100_000, 1_000_000)
QUERIES = 100  # of people who are in the gallery, and as many of people who are not
PER_PERSON, PER_PHOTO, AT_ONCE = 5, 4, 100_000
TEXT = "a smiling young woman with wavy hair and no glasses"
MEASURED = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
MEASURED += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"  # by a small parent, since a child starts at its peak


def made_up(real: Embeddings, people: np.ndarray, first: int, count: int) -> Embeddings:
    """New people with the spread that real ones have between them, and their faces with the spread within one."""
    rng, vectors = np.random.default_rng(first), real.embeddings
    _, person, sizes = np.unique(people, return_inverse=True, return_counts=True)
    centres = np.stack([vectors[person == i].mean(axis=0) for i in range(len(sizes))])
    residuals = vectors - centres[person]
    within = residuals.T @ residuals / (len(vectors) - len(sizes))

    def drawn(covariance: np.ndarray, rows: int) -> np.ndarray:
        values, axes = np.linalg.eigh(covariance)
        return rng.standard_normal((rows, len(values)), np.float32) @ (axes * np.sqrt(values.clip(0))).T.astype("f")

    new = drawn(np.cov(vectors.T) - within, count // PER_PERSON + 1).repeat(PER_PERSON, axis=0)[:count]
    new = rng.permutation(new + drawn(within, count) + vectors.mean(axis=0))
    details, photos = real.details[rng.integers(len(people), size=count)], (first + np.arange(count)) // PER_PHOTO
    paths = [f"/made-up/{first}-{photo}.jpg" for photo in photos]
    details["digest"] = np.frombuffer(b"".join(hashlib.sha256(p.encode()).digest() for p in paths), "32u1")
    boxes = np.repeat(np.arange(count, dtype=np.float32)[:, None] % PER_PHOTO, 4, axis=1)
    new /= np.linalg.norm(new, axis=1, keepdims=True)
    return Embeddings(paths, boxes, new, [None] * count, [PER_PHOTO] * count, details, real.fingerprint)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def median_ms(work: Callable[..., object], inputs: Iterable[object]) -> float:
    return 1000 * float(np.median([seconds(work, one) for one in inputs]))


def command(*words: object) -> None:
    subprocess.run(["captionface", *map(str, words)], check=True, capture_output=True)


def measure(gallery: Gallery, flat: Any, queries: Embeddings, spare: list[str]) -> dict[str, object]:
    singles = [queries.take(slice(row, row + 1)) for row in range(len(queries.paths))]
    results, exact = list(gallery.search_many([Query(queries)])), flat.search(queries.embeddings, 10)[0]
    # A hit counts if it scores as high as the true tenth, less the rounding of the stored vectors.
    recalls = [np.mean([hit.score >= row[-1] - 1e-4 for hit in r.hits]) for r, row in zip(results, exact, strict=True)]
    search = ["search", gallery.folder, "--image", queries.paths[0]]
    peak = subprocess.check_output([sys.executable, "-c", MEASURED, "captionface", *map(str, search)])
    return {
        "faces": flat.ntotal,
        "search": gallery.info().search,
        "megabytes_on_disk": gallery.info().bytes / 1e6,
        "recall_enrolled": np.mean(recalls[:QUERIES]),
        "recall_strangers": np.mean(recalls[QUERIES:]),
        "query_ms": median_ms(gallery.search, singles),
        "flat_query_ms": median_ms(lambda one: flat.search(one.embeddings, 10), singles[::4]),
        "batch_ms": 1000 * seconds(list, gallery.search_many([Query(queries)])) / len(singles),
        "flat_batch_ms": 1000 * seconds(flat.search, queries.embeddings, 10) / len(singles),
        "text_ms": median_ms(lambda text: gallery.search(text=text), [TEXT] * 5),
        "both_ms": median_ms(lambda one: gallery.search(one, TEXT), singles[:5]),
        "search_process_ms": median_ms(lambda _: command(*search), range(5)),
        "search_process_megabytes": int(peak) / 1000,
        "add_process_ms": median_ms(lambda path: command("index", "add", gallery.folder, path), spare),
    }


@benchmark("search-speed", (*FACES, "portrait"), minutes=8)
def measure_sizes(celeba: Path) -> Iterator[Record]:
    model = CaptionFace()
    photos = captioned(read_celeba(celeba)["test"], celeba)
    photos.sort(key=lambda photo: photo.identity)
    real, people = model.embed([photo.path for photo in photos]), np.array([photo.identity for photo in photos])
    rng, half = np.random.default_rng(0), len(photos) // 2
    inside = rng.permutation(np.flatnonzero(people < people[half]))
    outside = rng.permutation(np.flatnonzero(people >= people[half]))
    queries, held = (
        Embeddings.joined([real.take(slice(row, row + 1)) for row in rows])
        for rows in ([*inside[:QUERIES], *outside[:QUERIES]], inside[QUERIES + 3 * len(SIZES) :])
    )
    spare = iter(real.paths[row] for row in inside[QUERIES:])
    flat = load_faiss().IndexFlatIP(real.embeddings.shape[1])
    with tempfile.TemporaryDirectory() as folder, Gallery(folder, model) as gallery:
        gallery.add(held)
        flat.add(held.embeddings)
        for size in SIZES:
            starts = range(flat.ntotal, size, AT_ONCE)
            parts = [made_up(real, people, first, min(AT_ONCE, size - first)) for first in starts]
            adding = seconds(gallery.add, parts)
            flat.add(np.concatenate([part.embeddings for part in parts]))
            added = [next(spare) for _ in range(3)]
            record = measure(gallery, flat, queries, added) | {"faces_added_a_second": (size - starts[0]) / adding}
            record["remove_ms"] = 1000 * seconds(gallery.remove, added)
            yield record


@summary("search", rank=70)
def gallery_summary() -> Rows:
    r = read("search-speed")[-1]
    times = [f"{r['query_ms']:.1f} ms", f"{r['flat_query_ms']:.1f} ms (FAISS flat)"]
    return [[f"[One search](#speed) among {r['faces']:,} faces", *times]]


@table
def search_speed() -> Rows:
    records = read("search-speed")
    lines = {
        "Search": "{search}",
        "One face, ms": "{query_ms:.2f}",
        "The same, FAISS flat": "{flat_query_ms:.2f}",
        "200 faces at once, ms each": "{batch_ms:.2f}",
        "The same, FAISS flat ": "{flat_batch_ms:.2f}",
        "Recall at 10: people in the gallery / strangers": "{recall_enrolled:.3f} / {recall_strangers:.3f}",
        "One description / with a face, ms": "{text_ms:.0f} / {both_ms:.0f}",
        "Whole `search --image` process, ms": "{search_process_ms:.0f}",
        "Its peak memory, MB": "{search_process_megabytes:.0f}",
        "Whole `index add` process for one photo, ms": "{add_process_ms:.0f}",
        "Removing three photos, ms": "{remove_ms:,.0f}",
        "Embedded faces added a second": "{faces_added_a_second:,.0f}",
        "On disk, MB": "{megabytes_on_disk:.0f}",
    }
    rows = [[name.strip(), *(cell.format(**r) for r in records)] for name, cell in lines.items()]
    return [["Faces", *(f"{r['faces']:,}" for r in records)], *rows]
