"""python scripts/fit_migration.py CELEBA FAIRFACE [RELEASE]: fit the map from 0.1.0's vectors to the shipped model's.

RELEASE is a folder with the source and the weights of release 0.1.0; without it, they are taken from git. Its vectors
are cached. The map is fitted on the train splits, and its margins are measured on the validation splits. Run this again
after any change to the detector, the encoder, the fusion or the thresholds.
"""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from captionface import CaptionFace
from captionface.datasets.cache.arrays import aligned_crops, files_key
from captionface.datasets.celeba import read_celeba
from captionface.datasets.fairface import read_fairface
from captionface.faces import degrade
from captionface.faces.finder import BATCH
from captionface.io.files import cache_folder, digest, staged
from captionface.metrics.verification import threshold_at_far
from captionface.migration import MAP_FILE, RELEASED, VectorMap, fitted_for

# Release 0.1.0 with an export that works on any PyTorch, and the release itself, which may have to run unexported.
COMMITS = ("9ecf81f", "1c4322c")
FITTED = 2500, 3500  # faces of CelebA and of FairFace
IMPOSTORS = 600  # validation faces in each group, at most
AGES = {"3-9": range(3, 10), "10-19": range(10, 20), "20-59": range(20, 60), "60+": range(60, 999)}
DEGRADATIONS = ("16px", "blur", "24px", "occlusion", "12px", "turbulence2", "40px")  # which both releases make alike
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)
FARS = (1e-3, 3e-4, 1e-4)
ENOUGH = 10  # false accepts; a rate at which a group would have fewer is not measured on it

# Runs in the release's folder, and so with its code.
WORKER = """
import json, sys
import numpy as np
from captionface import CaptionFace, ImageError
from captionface.faces import degrade

fingerprint, samples = json.load(sys.stdin)
try:
    (model := CaptionFace()).finder.detector
except AttributeError:  # this PyTorch has no torch.jit.trace
    model = CaptionFace("torch-cpu")
if model.fingerprint != fingerprint:
    sys.exit("the folder does not hold release 0.1.0")
vectors, damage = np.full((len(samples), 256), np.nan, "f4"), np.zeros(len(samples), "f4")
for first in range(0, len(samples), 128):
    found = enumerate(model.finder.find_each([path for path, *_ in samples[first : first + 128]], "main", False), first)
    crops = {row: faces[0].crop for row, faces in found if not isinstance(faces, ImageError)}
    if rows := list(crops):
        damaged = [degrade.named(samples[row][1])(crops[row], np.random.default_rng(row)) for row in rows]
        features = model.encoder.encode(np.stack(damaged))
        vectors[rows], damage[rows] = model.fuser.fuse(features, [samples[row][2] for row in rows]), features.damage
np.savez(sys.argv[1], vectors=vectors, damage=damage)
"""


class Sample(NamedTuple):
    """A photo's main face, as both releases are to embed it."""

    path: Path
    identity: int | str
    degradation: str = "clean"
    caption: str | None = None


class Embedded(NamedTuple):
    """A row for each sample. The vector is NaN where no face was found."""

    vectors: np.ndarray
    severity: np.ndarray

    def take(self, rows: np.ndarray) -> Embedded:
        """Some of the rows."""
        return Embedded(self.vectors[rows], self.severity[rows])


def release_from_git() -> Path:
    """A folder in the cache that holds release 0.1.0. Exits if this checkout lacks its history."""
    if not (folder := cache_folder() / "releases" / "0.1.0").exists():
        commands = (["git", "archive", commit, "captionface", "gptface"] for commit in COMMITS)
        results = (subprocess.run(one, cwd=Path(__file__).parents[1], capture_output=True) for one in commands)
        if not (archive := next((result.stdout for result in results if result.returncode == 0), None)):
            sys.exit(f"release 0.1.0 (commit {COMMITS[-1]}) is not in this checkout; run git fetch --unshallow")
        with staged(folder) as stage, tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(stage, filter="data")
    return folder


def by_release(samples: Sequence[Sample], release: Path | None = None) -> Embedded:
    """What release 0.1.0 makes of the samples, from the cache if it is there."""
    key = digest(files_key([sample.path for sample in samples]), *(sample[2:] for sample in samples))
    if not (file := cache_folder().absolute() / "features" / f"release-0.1.0-{key}.npz").exists():
        job = json.dumps([RELEASED, [(str(one.path.absolute()), one.degradation, one.caption) for one in samples]])
        with staged(file) as stage, tempfile.TemporaryFile() as given:
            given.write(job.encode())
            given.seek(0)
            command = [sys.executable, "-c", WORKER, str(stage)]
            subprocess.run(command, cwd=release or release_from_git(), stdin=given, check=True)
    with np.load(file) as arrays:
        return Embedded(arrays["vectors"], arrays["damage"])


def by_model(samples: Sequence[Sample], model: CaptionFace) -> Embedded:
    """What the model makes of the samples."""
    crops, found = aligned_crops([sample.path for sample in samples])
    parts = []
    for first in range(0, len(samples), BATCH):
        rows = range(len(samples))[first : first + BATCH]
        degraded = [degrade.named(samples[row].degradation)(crops[row], np.random.default_rng(row)) for row in rows]
        features = model.encoder.encode(np.stack(degraded))
        parts.append((model.vectors(features, [samples[row].caption for row in rows]), features.severity))
    vectors, severity = map(np.concatenate, zip(*parts, strict=True))
    return Embedded(np.where(found[:, None], vectors, np.nan), severity)


def chosen(celeba: Path, fairface: Path) -> tuple[list[Sample], dict[str, list[Sample]]]:
    """The faces to fit on, a quarter of them degraded and a sixth with a caption, and the groups of impostors."""
    celebrities, others, rng = read_celeba(celeba), read_fairface(fairface), np.random.default_rng(0)
    texts = [photo.captions[0] for photo in celebrities["train"] if photo.captions] or [""]

    def some(samples: list[Sample], count: int) -> list[Sample]:
        return [samples[row] for row in rng.permutation(len(samples))[:count]]

    def varied(samples: list[Sample], degraded: int, captioned: int) -> list[Sample]:
        """One in `degraded` is degraded, and one in `captioned` has its own caption or else any."""
        return [
            sample._replace(
                degradation="clean" if row % degraded else DEGRADATIONS[row % len(DEGRADATIONS)],
                caption=None if row % captioned else sample.caption or texts[row % len(texts)],
            )
            for row, sample in enumerate(samples)
        ]

    train = some([Sample(p.path, p.identity, "clean", *p.captions[:1]) for p in celebrities["train"]], FITTED[0])
    train += some([Sample(photo.path, photo.identity) for photo in others["train"]], FITTED[1])
    pools = {"celeba": [Sample(photo.path, photo.identity) for photo in celebrities["validation"]]}
    for name, ages in AGES.items():
        pools[name] = [Sample(photo.path, photo.identity) for photo in others["validation"] if photo.age in ages]
    groups = {name: some(pool, IMPOSTORS) for name, pool in pools.items()}
    groups["damaged"] = varied(some(pools["celeba"], IMPOSTORS // 2) + some(pools["20-59"], IMPOSTORS // 2), 1, 6)
    return varied(train, 4, 6), groups


def in_both(samples: list[Sample], model: CaptionFace, release: Path | None) -> tuple[Embedded, Embedded, np.ndarray]:
    """The release's and the model's faces, and their identities, for the samples in which both found one."""
    old, new = by_release(samples, release), by_model(samples, model)
    rows = np.flatnonzero(~np.isnan(old.vectors[:, 0] + new.vectors[:, 0]))
    return old.take(rows), new.take(rows), np.array([str(sample.identity) for sample in samples])[rows]


def ridge(old: np.ndarray, new: np.ndarray, penalty: float) -> np.ndarray:
    """The matrix [old width + 1, new width], drawn towards copying each coordinate, with the bias as its last row."""
    inputs, copy = np.column_stack([old, np.ones(len(old))]), np.eye(old.shape[1] + 1, new.shape[1])
    copy[128:] = 0  # only the encoder's coordinates mean the same in both
    change = np.linalg.solve(inputs.T @ inputs + penalty * np.eye(len(copy)), inputs.T @ (new - inputs @ copy))
    return (copy + change).astype(np.float32)


def excess(model: CaptionFace, first: Embedded, second: Embedded, far: float) -> np.ndarray:
    """How far each pair's score is above its threshold [first, second], without any margin."""
    limits = model.thresholds.between(model.thresholds.assess(*first), model.thresholds.assess(*second), far)
    return first.vectors @ second.vectors.T - limits


def needed(model: CaptionFace, mapped: Embedded, new: Embedded, identities: np.ndarray) -> Iterator[list[float]]:
    """At each rate, the margins with which a group's pairs of one and of two migrated faces keep the promise.

    Where the group's own new vectors miss it, migrated ones must do no worse.
    """
    impostors = identities[:, None] != identities
    for far in (far for far in FARS if impostors.sum() / 2 * far >= ENOUGH):
        pairs = ((new, new), (new, mapped), (mapped, mapped))
        rebuilt, one, two = (threshold_at_far(excess(model, a, b, far)[impostors], far) for a, b in pairs)
        yield [one - max(0, rebuilt), two - max(0, rebuilt)]


def main(celeba: Path, fairface: Path, release: Path | None = None) -> None:
    """Write the map, and print what was measured."""
    model, (train, groups) = CaptionFace(), chosen(celeba, fairface)
    old, new, _ = in_both(train, model, release)
    alike = (old.vectors[:, :128] * new.vectors[:, :128]).sum(axis=1) > 0.3  # or the detectors chose different faces
    held_out = {name: in_both(samples, model, release) for name, samples in groups.items() if samples}

    def likeness(one: VectorMap, names: Sequence[str] = tuple(held_out)) -> float:
        cosines = [(one(held_out[name][0].vectors) * held_out[name][1].vectors).sum(axis=1) for name in names]
        return round(float(np.concatenate(cosines).mean()), 4)

    matrices = (ridge(old.vectors[alike], new.vectors[alike], penalty) for penalty in PENALTIES)
    best = max((VectorMap(matrix, (0, 0), fitted_for(model)) for matrix in matrices), key=likeness)
    margins = np.zeros(2)
    for name, (before, after, identities) in held_out.items():
        rows = [[-1.0, -1.0], *needed(model, before._replace(vectors=best(before.vectors)), after, identities)]
        own = np.max(rows, axis=0)
        margins = np.maximum(margins, own)
        record = {"group": name, "faces": len(identities), "cosine": likeness(best, [name])}
        print(json.dumps(record | {"margins": own.round(4).tolist() if own[0] > -1 else None}))
    one, two = margins.round(4).tolist()
    replace(best, margins=(one, two)).save(MAP_FILE)
    print(json.dumps({"fitted": int(alike.sum()), "cosine": likeness(best), "margins": [one, two]}))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
