"""In Chromium, the time from a click to a view of the gallery with every picture on the screen loaded."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface import CaptionFace, Embeddings, Gallery
from captionface.gallery.inputs import stamp_of
from captionface.gallery.pictures import Pictures
from captionface.gallery.record import Record as GalleryRecord
from captionface.gallery.thumbnail_files import FOLDER, file_names
from evaluation.catalogue import FACES, benchmark, summary, table
from evaluation.cells import Record, Rows
from evaluation.result_files import read

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

GALLERY_SIZE, GROUPED, PEOPLE, NAMED, ROUNDS = 20_000, 17_000, 500, 100, 5
WITHOUT_THUMBNAILS = ("People", "A person")
# Starts the clock at the user's event, and stops it in the frame that shows new content with its pictures.
WATCH = """selector => {
    const old = new Set(document.querySelectorAll(selector));
    let began;
    const start = () => began ??= performance.now();
    for (const kind of ["click", "change", "submit"]) addEventListener(kind, start, true);
    const onScreen = (picture) => {
        const { top, bottom } = picture.getBoundingClientRect();
        return bottom > 0 && top < (picture.closest(".scrolls")?.getBoundingClientRect().bottom ?? innerHeight);
    };
    const shown = () => [...document.querySelectorAll(selector)].some((element) => !old.has(element))
        && [...document.images].filter(onScreen).every((picture) => picture.naturalWidth);
    window.taken = new Promise((resolve, reject) => {
        setTimeout(() => reject(new Error(`${selector}: never shown`)), 60_000);
        const look = () => began && shown() ? resolve(performance.now() - began) : requestAnimationFrame(look);
        look();
    });
}"""
TILES = "#view .list .tile"


def fill(folder: Path, large: list[Path], portraits: list[Path]) -> float:
    """Make a gallery in which each face has a large photo of its own, and return the seconds that a thumbnail takes.

    To save time, the photos are hard links to a few, and the vectors are noisy copies of PEOPLE real ones.
    """
    model, rng, photos = CaptionFace(), np.random.default_rng(0), folder.with_name("photos")
    photos.mkdir()
    shown = model.embed([shutil.copy(photo, photos) for photo in large], on_error=lambda _: None)
    real = Embeddings.joined([shown, model.embed(portraits[: PEOPLE - len(shown.paths)])])
    shares = 1 / np.arange(1, PEOPLE + 1)
    owners, sources = rng.choice(PEOPLE, GALLERY_SIZE, p=shares / shares.sum()), np.arange(GALLERY_SIZE)
    sources %= len(shown.paths)
    paths = [str(photos / f"{face}.jpg") for face in range(GALLERY_SIZE)]
    for path, source in zip(paths, sources, strict=True):
        os.link(shown.paths[source], path)
    vectors = real.embeddings[owners] + rng.normal(0, 0.02, (GALLERY_SIZE, model.width))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    (details := real.details[owners])["digest"] = rng.integers(0, 256, (GALLERY_SIZE, 32))
    captions: list[str | None] = [None] * GALLERY_SIZE
    faces = Embeddings(paths, shown.boxes[sources], vectors, captions, [1] * GALLERY_SIZE, details, model.fingerprint)
    with Gallery(folder, model) as gallery:
        gallery.add(faces)

    with closing(GalleryRecord(folder, create=False)) as record, closing(Pictures(folder)) as pictures:
        with record.editing():
            for person in range(PEOPLE):
                name, own = f"Guest {person}" if person < NAMED else None, np.flatnonzero(owners[:GROUPED] == person)
                record.assign((own + 1).tolist(), record.new_person(name), "typed")
            for photo, path in enumerate(paths, 1):
                record.link(os.path.realpath(path), photo, stamp_of(path))
            names = file_names(record, range(1, GALLERY_SIZE + 1))
        began = time.process_time()
        thumbnails = [pictures.face(face + 1) for face in range(len(shown.paths))]
        seconds = (time.process_time() - began) / len(thumbnails)
    for face, name in names.items():
        (folder / FOLDER / name).write_bytes(thumbnails[sources[face - 1]])
    return seconds


def views(photo: Path, turn: int) -> dict[str, tuple[str, Callable[[Page], object], str]]:
    """For each view: the address to start from, what the user does there, and the element that then appears."""

    def typed(field: str, text: str) -> Callable[[Page], object]:
        def enter(page: Page) -> None:
            page.fill(field, text)
            page.press(field, "Enter")

        return enter

    def clicked(target: str) -> Callable[[Page], object]:
        return lambda page: page.locator(target).first.dispatch_event("click")

    return {
        "People": ("describe", clicked(".top >> text=Gallery"), TILES),
        "A person": ("gallery", clicked("#view .picture"), TILES),
        "All faces": ("gallery", clicked(".shelves >> text=All faces"), TILES),
        "A whole photo": ("gallery?show=faces", clicked(f"#view .picture >> nth={3 * turn}"), "dialog .marked"),
        "People, after a rename": ("gallery", typed(".naming input >> nth=1", f"Renamed {turn}"), TILES),
        "Search by a name": ("gallery", typed("[type=search]", "Guest 0"), TILES),
        "Search by a description": ("gallery", typed("[type=search]", "a man, no glasses"), TILES),
        "Search by a face of the gallery": ("gallery?person=1", clicked("text=Find more"), TILES),
        "Search by a large photo": ("gallery", lambda page: page.set_input_files("#search-photo", photo), TILES),
        "What a person's removal would take": ("gallery?person=1", clicked(".profile >> text=Remove"), "dialog figure"),
    }


@contextmanager
def served(folder: Path, *options: str) -> Iterator[str]:
    """Run `captionface ui`, and give its address."""
    program = [sys.executable, "-c", "from captionface.cli.main import app; app()"]
    command = [*program, "ui", str(folder), "--no-browser", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def timed(browser: Browser, address: str, view: tuple[str, Callable[[Page], object], str]) -> float:
    """Return the seconds that one view takes, in a new tab that has no picture in its memory."""
    start, action, selector = view
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.goto(f"{address}#{start}")
        page.wait_for_selector("#describe-photo input" if start == "describe" else TILES, timeout=120_000)
        page.wait_for_load_state("networkidle")
        page.evaluate(WATCH, selector)
        action(page)
        return float(page.evaluate("window.taken")) / 1000


@benchmark("page-speed", (*FACES, "portrait"), minutes=5)
def measure(large: Path, lfw: Path) -> Iterator[Record]:
    from playwright.sync_api import sync_playwright

    photos = sorted(large.glob("*.jpg"))
    portraits = [min(person.iterdir()) for person in sorted((lfw / "lfw").iterdir())[:PEOPLE]]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        yield {"thumbnail_seconds": fill(folder := Path(scratch, "gallery"), photos, portraits)}
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for kept in (True, False):
            with served(folder, "--thumbnails" if kept else "--no-thumbnails") as address:
                timed(browser, address, views(photos[0], 0)["Search by a large photo"])  # which loads the models
                times: dict[str, list[float]] = {}
                for turn in range(ROUNDS if kept else 3):
                    for name, view in views(photos[turn], turn).items():
                        if kept or name in WITHOUT_THUMBNAILS:
                            times.setdefault(name, []).append(timed(browser, address, view))
            for name, taken in times.items():
                yield {"view": name, "thumbnails": kept, "median": np.median(taken), "most": max(taken)}


@summary("viewing", rank=20)
def page_summary() -> Rows:
    slowest = max(r["median"] for r in read("page-speed") if r.get("thumbnails"))
    return [["[The page's](#the-page) slowest view of 20,000 faces, with thumbnails", f"{slowest:.2f} s", "–"]]


@table
def page_speed() -> Rows:
    first, *records = read("page-speed")
    rows = (
        [r["view"] + ("" if r["thumbnails"] else ", without thumbnails"), f"{r['median']:.2f}", f"{r['most']:.2f}"]
        for r in records
    )
    return [
        ["View", "Median, s", "Slowest, s"],
        *rows,
        ["Making one thumbnail", f"{first['thumbnail_seconds']:.2f}", "–"],
    ]
