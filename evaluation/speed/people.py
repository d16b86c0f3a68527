"""The time and memory of `people group` on 100,000 faces, and of what follows it.

The people are made up, with five faces each, from a Gaussian that is fitted to CelebA's validation identities.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface import CaptionFace, Gallery
from captionface.datasets.celeba import read_celeba
from evaluation.catalogue import FACES, benchmark, summary, table
from evaluation.cells import Record, Rows
from evaluation.result_files import read
from evaluation.speed.gallery import PER_PERSON, made_up, seconds

SIZE, REAL_FACES, NEW_FACES = 100_000, 1500, 100
# By a small parent, since a child starts at its parent's peak of memory.
MEASURED = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000]))
"""


@benchmark("grouping-speed", FACES, minutes=2)
def measure(celeba: Path) -> Iterator[Record]:
    model = CaptionFace()
    photos = sorted(read_celeba(celeba)["validation"], key=lambda photo: photo.identity)[:REAL_FACES]
    real = model.embed([photo.path for photo in photos], on_error=id)
    identities = {str(photo.path): photo.identity for photo in photos}
    faces = made_up(real, np.array([identities[path] for path in real.paths]), 0, SIZE + NEW_FACES)
    with tempfile.TemporaryDirectory() as folder, Gallery(folder, model) as gallery:
        gallery.add(faces.take(slice(SIZE)))
        command = [sys.executable, "-c", MEASURED, "captionface", "people", "group", folder]
        record = dict(
            zip(("seconds", "cpu_seconds", "megabytes"), json.loads(subprocess.check_output(command)), strict=True)
        )
        record |= {"faces": SIZE, "people": SIZE // PER_PERSON, "people_found": gallery.people(limit=0).total}
        yield record | {
            "adding_seconds": seconds(gallery.add, faces.take(slice(SIZE, None))),
            "page_seconds": seconds(lambda: gallery.people(limit=100)),
            "plan_seconds": seconds(lambda: gallery.plan_removal(people=1)),
        }


@table
def grouping_speed() -> Rows:
    (r,) = read("grouping-speed")
    return [
        ["", f"{r['faces']:,} faces"],
        ["Whole `people group` process, seconds / of CPU", f"{r['seconds']:.0f} / {r['cpu_seconds']:.0f}"],
        ["Its peak memory, MB", f"{r['megabytes']:,.0f}"],
        [f"People found, of {r['people']:,}", f"{r['people_found']:,}"],
        [f"Then adding and grouping {NEW_FACES} embedded faces, seconds", f"{r['adding_seconds']:.1f}"],
        ["Listing the 100 largest groups, seconds", f"{r['page_seconds']:.2f}"],
        ["Planning a person's removal, seconds", f"{r['plan_seconds']:.1f}"],
    ]


@summary("people", rank=40)
def speed_summary() -> Rows:
    (r,) = read("grouping-speed")
    return [[f"[Grouping {r['faces']:,} faces](#speed)", f"{r['seconds']:.0f} s, {r['megabytes']:,.0f} MB", "–"]]
