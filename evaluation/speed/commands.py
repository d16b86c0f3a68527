"""Whole processes of each command, on small and large inputs."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from evaluation.catalogue import (
    FACES,
    benchmark,
    table,
)
from evaluation.cells import Record, Rows
from evaluation.result_files import read
from evaluation.speed._inputs import copies, group_photos

# A new process starts with its parent's peak memory, so a small one stands in between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""
INPUTS = {
    "one": "one LFW photo",
    "large": "one photo of 12 megapixels",
    "1000": "1,000 photos",
    "50000": "50,000 photos",
}
COMMANDS = {
    "gptface caption {}": ("one", "large", "1000"),
    "captionface verify {0} {0}": ("one", "large"),
    "captionface embed {} -o faces.npz": tuple(INPUTS),
    "captionface analyze {}": ("one", "large", "1000"),
    "captionface deblur {} -o sharper.png": ("one", "large"),
    "captionface explain {} -o explained.png": ("one", "large"),
}
GALLERY = {
    "index add": "index add {0}.gallery {0}",
    "index add, with nothing new": "index add {0}.gallery {0}",
    "search --image": "search {0}.gallery --image {1}",
    "search --text": "search {0}.gallery --text smiling",
    "index info": "index info {0}.gallery",
    "index remove, one photo": "index remove {0}.gallery {0}/000000.jpg",
}


def timed(line: str, folder: Path) -> dict[str, float]:
    began = time.perf_counter()
    megabytes = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *line.split()], cwd=folder)
    return {"seconds": time.perf_counter() - began, "megabytes": float(megabytes)}


ANALYSIS = ("portrait", "keypoints", "masks", "deblur")


@benchmark("commands-speed", (*FACES, "gptface", *ANALYSIS), minutes=26)
def measure(lfw: Path, cub: Path) -> Iterator[Record]:
    photos, scenes = sorted(lfw.glob("lfw/*/*.jpg")), sorted(cub.glob("images/*/*.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        folder, paths = Path(scratch), {"one": "one/000000.jpg", "large": "large/000.jpg"}
        for name, count in (("one", 1), ("1000", 1000), ("50000", 50_000)):
            copies(photos, count, folder / name)
        group_photos(photos, scenes, (200, 600), 1, folder / "large")
        runs = [
            (line.split()[1], size, line.format(paths.get(size, size)))
            for line, sizes in COMMANDS.items()
            for size in sizes
        ]
        for size in ("1000", "50000"):
            runs += [(name, size, "captionface " + line.format(size, paths["one"])) for name, line in GALLERY.items()]
        runs.append(("index rebuild", "1000", "captionface index rebuild 1000.gallery"))
        for name, size, line in runs:
            if size == "one" or (name, size) == ("embed", "1000"):  # which exports what it needs
                timed(line, folder)
            yield {"command": name, "input": INPUTS[size]} | timed(line, folder)


@table
def commands() -> Rows:
    cells = {
        (r["command"], r["input"]): f"{r['seconds']:.1f} s, {r['megabytes']:,.0f} MB" for r in read("commands-speed")
    }
    names, inputs = (dict.fromkeys(keys) for keys in zip(*cells, strict=True))
    return [["", *inputs], *([name, *(cells.get((name, i), "–") for i in inputs)] for name in names)]
