"""python evaluation/appearance.py distillation|periocular|speed UTKFACE CELEBA: train the others, and score all.

The shipped ones are scored from the package's files.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from trained import trained

from captionface.runtime.trained import SHIPPED
from captionface.tasks.appearance.data import read_people
from captionface.tasks.appearance.evaluate import evaluate_appearance
from captionface.tasks.appearance.predictor import SIZES, AppearanceEstimator
from captionface.tasks.appearance.train import AppearanceConfig, AppearanceTask

TRAIN_SAMPLE = 8  # one in this many of the training photos is scored
PERIOCULAR = {"age": ("resnet18", "resnet34", "hybrid"), "gender": ("resnet18",)}


def network(recipe: str, data: Path, *overrides: str) -> Path:
    return trained(AppearanceTask, AppearanceConfig, recipe, f"data={data}", *overrides)


def face_networks(utkface: Path) -> dict[str, Path]:
    return {
        "teacher": network("appearance-teacher", utkface),
        "alone": network("appearance", utkface),
        "distilled": SHIPPED / "appearance.safetensors",
    }


def eye_networks(utkface: Path, celeba: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for trait, data in (("age", utkface), ("gender", celeba)):
        files |= {f"{trait}-{name}": network(f"periocular-{trait}-{name}", data) for name in PERIOCULAR[trait]}
        files[f"{trait}-v2"] = SHIPPED / f"periocular-{trait}.safetensors"
    return files


def distillation(utkface: Path, celeba: Path) -> Iterator[dict[str, Any]]:
    splits = read_people(utkface, "utkface")
    sets = {"test": splits["test"], "train": splits["train"][::TRAIN_SAMPLE]}
    ordinary = read_people(celeba, "celeba")["test"]
    for system, file in face_networks(utkface).items():
        # The teacher takes ten times as long, and is not for use on other photos.
        for name, people in (sets | ({} if system == "teacher" else {"celeba": ordinary})).items():
            yield {"system": system, "split": name} | evaluate_appearance(AppearanceEstimator(file), people).record


def periocular(utkface: Path, celeba: Path) -> Iterator[dict[str, Any]]:
    people = {"age": read_people(utkface, "utkface")["test"], "gender": read_people(celeba, "celeba")["test"]}
    for system, file in eye_networks(utkface, celeba).items():
        yield {"system": system} | evaluate_appearance(AppearanceEstimator(file), people[system.split("-")[0]]).record


def speed(utkface: Path, celeba: Path) -> Iterator[dict[str, Any]]:
    for system, file in (face_networks(utkface) | eye_networks(utkface, celeba)).items():
        estimator, record = AppearanceEstimator(file), {"system": system, "megabytes": file.stat().st_size / 1e6}
        for name, batch in (("one_ms", 1), ("batch_ms", 32)):
            crops, times = np.zeros((batch, *SIZES[estimator.region][::-1], 3), np.uint8), []
            for _ in range(5 + 100 // batch):
                began = time.perf_counter()
                estimator.estimate(crops)
                times.append(time.perf_counter() - began)
            record[name] = 1000 * float(np.median(times[1:])) / batch
        yield record


if __name__ == "__main__":
    study = {"distillation": distillation, "periocular": periocular, "speed": speed}[sys.argv[1]]
    for record in study(*map(Path, sys.argv[2:4])):
        print(json.dumps(record))
