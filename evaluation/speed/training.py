"""What caching saves, and the memory of training and of scoring all pairs.

Each measurement runs in a process of its own. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from captionface.benchmarks.verification import all_pairs_metrics
from evaluation.catalogue import EXACT, benchmark, table
from evaluation.cells import ROOT, Record, Rows
from evaluation.result_files import read
from evaluation.studies._training import part_of

STEPS, WARM = 12, 3


def private_megabytes() -> float:
    """Without the cache's mapped pages, which the system takes back when it needs them."""
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("RssAnon"))
    return int(line.split()[1]) / 1024


def training(data: str, cached: str) -> dict[str, Any]:
    from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask
    from captionface.training.loop import train
    from captionface.training.task import Batch

    times, memory = [], []

    class Watched(CaptionFaceTask):
        def forward(self, batch: Batch) -> Batch:
            times.append(time.perf_counter())
            losses = super().forward(batch)
            memory.append(private_megabytes())
            return losses

        def validate(self, report: object = None) -> dict[str, float]:
            record["photos"] = len(self.faces)
            return {"score": 0}

    record: dict[str, Any] = {"what": "step", "cached": cached == "cached"}
    with tempfile.TemporaryDirectory() as run:
        settings = {"steps": STEPS, "damaged_views": 1, "cache_features": record["cached"]}
        train(Watched, CaptionFaceConfig(data=Path(data), run=Path(run), **settings))
    return record | {"seconds": float(np.median(np.diff(times[WARM:]))), "megabytes": max(memory)}


def pairs() -> dict[str, Any]:
    import resource

    rng, people = np.random.default_rng(0), np.arange(10_005) // 5
    vectors = (rng.normal(size=(len(people), 256)) + 0.6 * rng.normal(size=(people[-1] + 1, 256))[people]).astype("f4")
    began = time.perf_counter()
    metrics = all_pairs_metrics(vectors, vectors, people)
    return {
        "what": "pairs",
        "pairs": metrics["genuine_pairs"] + metrics["impostor_pairs"],
        "seconds": time.perf_counter() - began,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def in_a_process(function: str, *arguments: object) -> Record:
    env = {key: value for key, value in os.environ.items() if not key.startswith("MALLOC_")}
    program = f"import json, sys, {__name__} as own; print(json.dumps(own.{function}(*sys.argv[1:])))"
    return json.loads(subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)], cwd=ROOT, env=env))


@benchmark("training-speed", EXACT, minutes=12)
def measure(celeba: Path) -> Iterator[Record]:
    small, large = (part_of(celeba, one_in) for one_in in (50, 5))
    for data, mode in ((small, "cached"), (large, "cached"), (small, "fresh")):
        if mode == "cached":
            in_a_process("training", data, mode)  # filling a cache leaves memory behind that a later run does not take
        yield in_a_process("training", data, mode)
    yield in_a_process("pairs")


@table
def training_speed() -> Rows:
    rows = [["", "Seconds", "Memory, MB"]]
    for r in read("training-speed"):
        how = "cached features" if r.get("cached") else "the encoder run each time"
        name = (
            f"A step on {r['photos']:,} photos, {how}"
            if r["what"] == "step"
            else f"All metrics of {r['pairs']:,} pairs"
        )
        rows.append([name, f"{r['seconds']:.2f}", f"{r['megabytes']:,.0f}"])
    return rows
