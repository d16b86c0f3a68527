"""Tune the shipped weights to a fisheye camera, as a user would, and test on other people through the same lens."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from captionface import CaptionFace
from captionface.datasets.celeba import read_celeba
from captionface.datasets.person_folders import read_person_folders
from captionface.datasets.photos import UNLABELLED, Photo
from captionface.io.files import cache_folder, digest, staged
from captionface.io.images import load_image
from evaluation.catalogue import FACES, benchmark, table
from evaluation.cells import Record, Rows, gain, percent, span
from evaluation.result_files import read, shipped_weights

People = Mapping[str, list[Path]]

PEOPLE, PHOTOS_EACH = {"train": 150, "validation": 50, "test": 100}, 6
NAMES = {"celeba": "CelebA's test people", "lfw": "LFW"}


def fisheye(photo: np.ndarray) -> np.ndarray:
    """Bulge a photo's centre to 1.8 times its size, as a door's camera does. Points 80 pixels from it stay."""
    centre = np.array(photo.shape[1::-1], np.float32) / 2
    away = np.stack(np.meshgrid(*map(np.arange, photo.shape[1::-1])), axis=-1) - centre
    source = centre + away * (0.55 + 0.45 * np.linalg.norm(away, axis=-1, keepdims=True) / 80)
    x, y = source.astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(photo, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def first_people(photos: list[Photo], count: int) -> People:
    """Return PHOTOS_EACH photos of each of the first people who have so many."""
    by_person = defaultdict(list)
    for photo in photos:
        by_person[str(photo.identity)].append(photo.path)
    return dict([(name, own[:PHOTOS_EACH]) for name, own in by_person.items() if len(own) >= PHOTOS_EACH][:count])


def through_the_lens(splits: Mapping[str, People]) -> Path:
    """Write the camera's photos into the cache, with a folder for each split and person."""
    folder = cache_folder() / "parts" / f"fisheye-{digest(inspect.getsource(fisheye), splits)}"
    if not folder.exists():
        with staged(folder) as stage:
            for split, people in splits.items():
                for name, paths in people.items():
                    (stage / split / name).mkdir(parents=True)
                    for path in paths:
                        picture = Image.fromarray(fisheye(load_image(path)))
                        picture.save(stage / split / name / path.name, quality=90)
    return folder


@benchmark("camera", (*FACES, "gptface"), minutes=6)
def measure(celeba: Path, lfw: Path) -> Iterator[Record]:
    from captionface.cli.main import app
    from captionface.tuning.comparison import compare

    splits: dict[str, People] = {
        split: first_people(photos, PEOPLE[split]) for split, photos in read_celeba(celeba).items()
    }
    others = [Photo(path, path.parent.name, UNLABELLED, ()) for path in sorted((lfw / "lfw").glob("*/*.jpg"))]
    tests = {"celeba": splits.pop("test"), "lfw": first_people(others, PEOPLE["test"])}
    data = through_the_lens(splits)
    run = cache_folder() / "runs" / f"camera-{digest(data.name, shipped_weights())}"
    with redirect_stdout(sys.stderr):
        app(["train", "captionface", f"data={data}", f"run={run}"], standalone_mode=False)
    models = {"shipped": CaptionFace(), "run": CaptionFace(weights=run)}
    for source, people in tests.items():
        plain = [Photo(path, name, UNLABELLED, ()) for name, paths in people.items() for path in paths]
        bulged = read_person_folders(through_the_lens({"test": people}))["test"]
        for lens, photos in (("fisheye", bulged), ("plain", plain)):
            yield from ({"source": source, "lens": lens} | record for record in compare(models, photos))


@table
def camera() -> Rows:
    rows = [["People", "Lens", "Weights", "TAR at FAR 1e-4", "Gain", "`verify`: true accepts", "False accepts"]]
    for r in read("camera"):
        weights = "Shipped" if r["system"] == "shipped" else "Tuned"
        accepts = percent(r["true_accepts"]), percent(r["false_accepts"], 3)
        rows.append([NAMES[r["source"]], r["lens"], weights, span(r["tar"], *r["interval"]), gain(r), *accepts])
    return rows
