"""New queries against what release 0.1.0 stored of the captioned test split.

The stored vectors are taken as they are (unmigrated), through the shipped map with its margin (migrated), and embedded
again (rebuilt). Each is judged at the shipped threshold. Release 0.1.0 comes from git, and its vectors are cached.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.datasets.celeba import read_celeba
from captionface.datasets.photos import captioned
from captionface.errors import WeightsError
from captionface.migration import RELEASED, map_for
from evaluation.catalogue import FACES, benchmark, table
from evaluation.cells import ROOT, Record, Rows, percent
from evaluation.result_files import read

DAMAGES = ("clean", "16px")  # of the queries
FAR = 1e-4


@benchmark("migration", (*FACES, "migration-0.1.0"), minutes=1.5)
def measure(celeba: Path) -> Iterator[Record]:
    """Yield a record for each kind of query and of stored vector. A query without a face matches nobody."""
    sys.path.append(str(ROOT / "scripts"))
    from fit_migration import Sample, by_model, by_release, excess

    model = CaptionFace()
    if not (vector_map := map_for(RELEASED, model)):
        raise WeightsError("the shipped map was fitted for other weights; run scripts/fit_migration.py")
    samples = [Sample(photo.path, photo.identity) for photo in captioned(read_celeba(celeba)["test"], celeba)]
    old = by_release(samples)
    queries = {name: by_model([sample._replace(degradation=name) for sample in samples], model) for name in DAMAGES}
    rows = np.flatnonzero(~np.isnan(old.vectors[:, 0] + queries["clean"].vectors[:, 0]))
    old, identities = old.take(rows), np.array([sample.identity for sample in samples])
    stored = {
        "unmigrated": (old, 0.0),
        "migrated": (old._replace(vectors=vector_map(old.vectors)), vector_map.margins[0]),
        "rebuilt": (queries["clean"].take(rows), 0.0),
    }
    same = identities[:, None] == identities[rows]
    genuine = same & (np.arange(len(samples))[:, None] != rows)
    for damage, asked in queries.items():
        for name, (faces, margin) in stored.items():
            match = excess(model, asked, faces, FAR) > margin
            record = {"benchmark": "migration", "query": damage, "stored": name, "faces": len(rows), "far": FAR}
            yield record | {"tar": match[genuine].mean(), "false_accepts": match[~same].mean()}


@table
def migration() -> Rows:
    cells: dict[str, list[str]] = {}
    records = read("migration")
    for r in records:
        cells.setdefault(r["stored"].capitalize(), []).extend(
            [percent(r["tar"]), f"{r['false_accepts'] / r['far']:.1f}"]
        )
    queries = dict.fromkeys(r["query"] for r in records)
    header = [f"Query {query}: {figure}" for query in queries for figure in ("matches", "times the promise")]
    return [["Stored vectors", *header], *([name, *row] for name, row in cells.items())]
