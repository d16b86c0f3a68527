"""Train the teacher, the plain student and the periocular baselines, and score and time them."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from captionface.tasks.appearance.predictor import SIZES, AppearanceEstimator
from evaluation.catalogue import DETECTOR, benchmark
from evaluation.cells import Record
from evaluation.shipped.appearance import SHIPPED_EYES, SHIPPED_FACE, eye_records, face_records
from evaluation.studies._training import trained

PERIOCULAR = {"age": ("resnet18", "resnet34", "hybrid"), "gender": ("resnet18",)}


def face_networks(utkface: Path) -> dict[str, Path]:
    recipes = {"teacher": "appearance-teacher", "alone": "appearance"}
    return {system: trained("appearance", recipe, f"data={utkface}") for system, recipe in recipes.items()}


def eye_networks(utkface: Path, celeba: Path) -> dict[str, Path]:
    return {
        f"{trait}-{name}": trained("appearance", f"periocular-{trait}-{name}", f"data={data}")
        for trait, data in (("age", utkface), ("gender", celeba))
        for name in PERIOCULAR[trait]
    }


@benchmark("distillation", DETECTOR, minutes=80)
def measure_face(utkface: Path, celeba: Path) -> Iterator[Record]:
    return face_records(face_networks(utkface), utkface, celeba)


@benchmark("periocular-baselines", DETECTOR, minutes=50)
def measure_eyes(utkface: Path, celeba: Path) -> Iterator[Record]:
    return eye_records(eye_networks(utkface, celeba), utkface, celeba)


@benchmark("appearance-speed", ("appearance", "periocular-age", "periocular-gender"), minutes=1)
def measure_speed(utkface: Path, celeba: Path) -> Iterator[Record]:
    for system, file in (face_networks(utkface) | SHIPPED_FACE | eye_networks(utkface, celeba) | SHIPPED_EYES).items():
        estimator, record = AppearanceEstimator(file), {"system": system, "megabytes": file.stat().st_size / 1e6}
        for name, batch in (("one_ms", 1), ("batch_ms", 32)):
            crops, times = np.zeros((batch, *SIZES[estimator.region][::-1], 3), np.uint8), []
            for _ in range(5 + 100 // batch):
                began = time.perf_counter()
                estimator.estimate(crops)
                times.append(time.perf_counter() - began)
            record[name] = 1000 * float(np.median(times[1:])) / batch
        yield record
