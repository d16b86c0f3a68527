"""python evaluation/places.py keypoints LFPW IMM | masks MASKS CELEBA: the shipped networks beside their baselines."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from trained import trained

from captionface import CaptionFace
from captionface.datasets.cache.frames import labelled_face
from captionface.datasets.celeba import read_celeba
from captionface.faces.finder import Face, crops_of
from captionface.faces.frame import moved, moved_back
from captionface.tasks.expression.predictor import shared_features
from captionface.tasks.keypoints.data import read_keypoints
from captionface.tasks.keypoints.evaluate import evaluate_keypoints
from captionface.tasks.keypoints.predictor import KeypointAnalyzer
from captionface.tasks.keypoints.train import KeypointConfig, KeypointTask
from captionface.tasks.masks.data import read_masks
from captionface.tasks.masks.evaluate import evaluate_masks
from captionface.tasks.masks.predictor import Mask, MaskAnalyzer
from captionface.text.attributes import NAMES, PRESENT


def keypoints(lfpw: Path, imm: Path) -> Iterator[dict[str, Any]]:
    model = CaptionFace()
    networks = {"ibug": (KeypointAnalyzer(model.front_end), read_keypoints(lfpw, "ibug"))}
    for name in ("imm", "nose"):
        file = trained(KeypointTask, KeypointConfig, f"keypoints-{name}", f"data={imm}")
        networks[name] = KeypointAnalyzer(model.front_end, file), read_keypoints(imm, "imm")
    for name, (network, splits) in networks.items():
        for result in evaluate_keypoints(model.finder, network, splits["train"], splits["test"]):
            yield {"scheme": name} | result.record


def masks(root: Path, celeba: Path) -> Iterator[dict[str, Any]]:
    model, splits = CaptionFace(), read_masks(root, "voc")

    def features(faces: list[Face]) -> np.ndarray:
        return shared_features(model.encoder, crops_of(faces))

    rows, kinds, corners = [], [], []
    for annotation in splits["train"]:
        faces, box = model.finder.all_frames(annotation.path), np.reshape(annotation.box, (2, 2))  # type: ignore[arg-type]
        if (chosen := labelled_face([face.box for face in faces], box)) is not None:
            rows.append(features([faces[chosen]])[0])
            kinds.append(annotation.kind or "")
            corners += [moved(box, faces[chosen].frame_matrix)] if annotation.kind else []
    head = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500)).fit(rows, kinds)

    def baseline(faces: list[Face]) -> list[Mask]:
        boxes = (tuple(moved_back(np.mean(corners, axis=0), face.frame_matrix).ravel()) for face in faces)
        probabilities = head.predict_proba(features(faces))
        return [
            Mask(head.classes_[1 + c[1:].argmax()], box, 1 - c[0]) for c, box in zip(probabilities, boxes, strict=True)
        ]

    yield {"system": "head"} | evaluate_masks(model.finder, baseline, splits["test"]).record
    photos = read_celeba(celeba)["test"]
    results = model.analyze([photo.path for photo in photos], only=["mask"], on_error=lambda error: None)
    bearded = {str(photo.path) for photo in photos if photo.attributes[NAMES.index("No_Beard")] != PRESENT}
    alarms = {
        "celeba_photos": len(results),
        "false_alarms": float(np.mean([result.mask is not None for result in results])),
        "with_beards": float(np.mean([result.mask is not None for result in results if result.image in bearded])),
    }
    yield (
        {"system": "masks"}
        | evaluate_masks(model.finder, MaskAnalyzer(model.front_end).candidates, splits["test"]).record
        | alarms
    )


if __name__ == "__main__":
    for record in {"keypoints": keypoints, "masks": masks}[sys.argv[1]](*map(Path, sys.argv[2:4])):
        print(json.dumps(record))
