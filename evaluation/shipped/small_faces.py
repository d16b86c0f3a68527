"""How often a small face is found, in small and in large photos."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from captionface.faces.detect import Detector
from captionface.io.images import load_image
from captionface.runtime.threads import in_order
from evaluation.catalogue import DETECTOR, benchmark, table
from evaluation.cells import Record, Rows, percent
from evaluation.result_files import read
from evaluation.speed._inputs import SIZE

HEIGHTS, TRIALS = (12, 16, 20, 24, 32, 48, 64), 40
PHOTOS = {
    "1 megapixel": ((1152, 864), False),
    "12 megapixels": (SIZE, False),
    "12 megapixels, beside a face of 400 px": (SIZE, True),
}


@benchmark("small-faces", DETECTOR, minutes=2, sharing="none")
def measure(lfw: Path, cub: Path) -> Iterator[Record]:
    portraits, scenes = sorted(lfw.glob("lfw/*/*.jpg")), sorted(cub.glob("images/*/*.jpg"))
    portraits, scenes, detector = portraits[:: len(portraits) // TRIALS], scenes[:: len(scenes) // TRIALS], Detector()

    def pasted(photo: np.ndarray, portrait: np.ndarray, height: int, corner: np.ndarray) -> np.ndarray:
        """Returns the middle of the face, which gets this height."""
        box = detector.detect(portrait)[0].box
        zoom = height / (box[3] - box[1])
        patch = cv2.resize(portrait, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        photo[corner[1] :, corner[0] :][: patch.shape[0], : patch.shape[1]] = patch
        return corner + zoom * (box[:2] + box[2:]) / 2

    def is_found(trial: tuple[tuple[int, int], bool, int, int]) -> bool:
        size, beside, height, number = trial
        photo = cv2.resize(load_image(scenes[number]), size)
        if beside:
            pasted(photo, load_image(portraits[number - 1]), 400, np.array([2000, 1000]))
        middle = pasted(
            photo, load_image(portraits[number]), height, np.random.default_rng(number).integers(50, 650, 2)
        )
        return any((face.box[:2] < middle).all() and (middle < face.box[2:]).all() for face in detector.detect(photo))

    for name, kind in PHOTOS.items():
        trials = ((*kind, height, number) for height in HEIGHTS for number in range(TRIALS))
        found = np.reshape(list(in_order(is_found, trials)), (len(HEIGHTS), TRIALS)).mean(axis=1)
        yield {"photo": name, "found": dict(zip(HEIGHTS, found, strict=True))}


@table
def small_faces() -> Rows:
    records = read("small-faces")
    return [
        ["Photo", *records[0]["found"]],
        *([r["photo"], *(percent(v, 0) for v in r["found"].values())] for r in records),
    ]
