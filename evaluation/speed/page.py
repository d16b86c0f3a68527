"""In Chromium, the time from the click on Search to 24 faces on the page."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from captionface import CaptionFace, Embeddings, Gallery
from evaluation.catalogue import FACES, benchmark, summary, table
from evaluation.cells import Record, Rows
from evaluation.result_files import read

GALLERY_SIZE, EMBEDDED, ROUNDS = 10_000, 500, 9
SHOWN = """() => { const faces = [...document.querySelectorAll("#hits img:not(.old)")];
    return faces.length == 24 && faces.every(face => face.complete && face.naturalWidth) }"""
TEXTS = ("a smiling man", "a woman", "a man with glasses")


def fill(folder: Path, photos: list[Path]) -> None:
    """Each face has a photo of its own. To save time, only some are embedded, and the others get noisy copies."""
    own, rng = CaptionFace().embed(photos[:EMBEDDED]), np.random.default_rng(0)
    faces = Embeddings.joined([own] * (GALLERY_SIZE // EMBEDDED))
    faces.details["digest"] = rng.integers(0, 256, (GALLERY_SIZE, 32))
    vectors = (faces.embeddings + rng.normal(0, 0.03, faces.embeddings.shape)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with Gallery(folder) as gallery:
        gallery.add(replace(faces, paths=list(map(str, photos[:GALLERY_SIZE])), embeddings=vectors))


@benchmark("page-speed", (*FACES, "attributes"), minutes=2)
def measure(lfw: Path) -> Iterator[Record]:
    from playwright.sync_api import sync_playwright

    photos = sorted(lfw.glob("lfw/*/*.jpg"))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        fill(folder := Path(scratch, "gallery"), photos)
        command = ["captionface", "ui", str(folder), "--no-browser", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(bypass_csp=True)
                page.goto(server.stdout.readline().strip() + "#gallery")
                page.wait_for_function(SHOWN)
                time.sleep(5)  # in which a person chooses a photo, and the models load
                for query in ("A description", "A photo", "A click on a face"):
                    times = []
                    for turn in range(ROUNDS):
                        page.reload()  # or faces that were shown before would not be fetched again
                        page.wait_for_function(SHOWN)
                        page.fill("#search-form [name=text]", TEXTS[turn % 3] if query == "A description" else "")
                        page.evaluate("document.querySelectorAll('#hits img').forEach(face => face.className = 'old')")
                        began = time.perf_counter()
                        if query == "A photo":
                            page.set_input_files("#search-photo input", photos[-1 - turn])
                        else:
                            target = "#search-form .main" if query == "A description" else "#hits figure > button"
                            page.locator(target).nth(0 if query == "A description" else turn).dispatch_event("click")
                        page.wait_for_function(SHOWN, polling=10)
                        times.append(time.perf_counter() - began)
                    yield {"query": query, "faces": GALLERY_SIZE, "median": np.median(times), "most": max(times)}
            finally:
                server.terminate()


@summary("viewing", rank=20)
def page_summary() -> Rows:
    slowest = max(r["median"] for r in read("page-speed"))
    return [["[The page](#the-page) shows the hits among 10,000 faces", f"{slowest:.2f} s", "–"]]


@table
def page_speed() -> Rows:
    rows = ([r["query"], f"{r['median']:.2f}", f"{r['most']:.2f}"] for r in read("page-speed"))
    return [["Search by", "Median, s", "Slowest, s"], *rows]
