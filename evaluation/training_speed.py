"""python evaluation/training_speed.py CELEBA: what caching saves, and the memory of training and of scoring all pairs.

Each measurement runs in a process of its own. Linux only.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from captionface.benchmarks.figures import all_pairs_figures

STEPS, WARM = 14, 4


def private_megabytes() -> float:
    """Without the cache's mapped pages, which the system takes back when it needs them."""
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("RssAnon"))
    return int(line.split()[1]) / 1024


def training(data: str, cached: str) -> dict[str, Any]:
    from captionface.training.fusion_task import CaptionFaceConfig, CaptionFaceTask
    from captionface.training.loop import train
    from captionface.training.task import Batch

    times, memory = [], []

    class Watched(CaptionFaceTask):
        def forward(self, batch: Batch) -> Batch:
            times.append(time.perf_counter())
            losses = super().forward(batch)
            memory.append(private_megabytes())
            return losses

        def validate(self) -> dict[str, float]:
            record["photos"] = len(self.faces)
            return {"score": 0}

    record: dict[str, Any] = {"what": "step", "cached": cached == "cached"}
    with tempfile.TemporaryDirectory() as run:
        train(Watched, CaptionFaceConfig(data=Path(data), run=Path(run), steps=STEPS, cache_features=record["cached"]))
    return record | {"seconds": float(np.median(np.diff(times[WARM:]))), "megabytes": max(memory)}


def pairs() -> dict[str, Any]:
    rng, people = np.random.default_rng(0), np.arange(10_005) // 5
    vectors = (rng.normal(size=(len(people), 256)) + 0.6 * rng.normal(size=(people[-1] + 1, 256))[people]).astype("f4")
    began = time.perf_counter()
    figures = all_pairs_figures(vectors, vectors, people)
    return {
        "what": "pairs",
        "pairs": figures["genuine_pairs"] + figures["impostor_pairs"],
        "seconds": time.perf_counter() - began,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def tenth_of(root: Path, folder: Path) -> Path:
    """A copy, of links, with the photos of every tenth identity."""
    (folder / "img_align_celeba").mkdir(parents=True)
    for file in filter(Path.is_file, root.iterdir()):
        (folder / file.name).symlink_to(file)
    for name, identity in map(str.split, (root / "identity_CelebA.txt").read_text().splitlines()):
        if int(identity) % 10 == 0 and (photo := root / "img_align_celeba" / name).exists():
            (folder / "img_align_celeba" / name).symlink_to(photo)
    return folder


def measured(*arguments: object) -> str:
    env = {key: value for key, value in os.environ.items() if not key.startswith("MALLOC_")}
    return subprocess.check_output([sys.executable, __file__, *map(str, arguments)], text=True, env=env)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as scratch:
            full = Path(sys.argv[1]).absolute()
            tenth = tenth_of(full, Path(scratch, "celeba"))
            measured("training", tenth, "cached")  # which fills the cache
            for data, mode in ((tenth, "cached"), (full, "cached"), (tenth, "fresh")):
                print(measured("training", data, mode), end="")
        print(measured("pairs", "all"), end="")
    else:
        print(json.dumps(training(*sys.argv[2:]) if sys.argv[1] == "training" else pairs()))
