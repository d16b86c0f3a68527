"""Train the baselines of keypoints, expression, masks and deblurring, and score them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from captionface import CaptionFace
from captionface.datasets.cache.frames import labelled_face
from captionface.datasets.captioned import CaptionedSplit
from captionface.faces.finder import Face, crops_of
from captionface.faces.frame import moved, moved_back
from captionface.tasks.deblur.evaluate import evaluate_deblur
from captionface.tasks.deblur.predictor import Deblurrer
from captionface.tasks.expression.predictor import shared_features
from captionface.tasks.keypoints.data import read_keypoints
from captionface.tasks.keypoints.evaluate import evaluate_keypoints
from captionface.tasks.keypoints.predictor import KeypointAnalyzer
from captionface.tasks.masks.data import read_masks
from captionface.tasks.masks.evaluate import evaluate_masks
from captionface.tasks.masks.predictor import Mask
from evaluation.catalogue import DETECTOR, ENCODER, benchmark, evaluate
from evaluation.cells import Record
from evaluation.studies._training import trained

evaluate(__name__, "expression-folds", "expression FER2013 --cross-validate", ENCODER, minutes=15)


@benchmark("keypoints-imm", DETECTOR, minutes=6)
def measure_keypoints(imm: Path) -> Iterator[Record]:
    front_end, splits = CaptionFace().front_end, read_keypoints(imm, "imm")
    for name in ("imm", "nose"):
        network = KeypointAnalyzer(front_end, trained("keypoints", f"keypoints-{name}", f"data={imm}"))
        for result in evaluate_keypoints(front_end.finder, network, splits["train"], splits["test"]):
            yield {"scheme": name} | result.record


@benchmark("deblur-srcnn", DETECTOR, minutes=20)
def measure_srcnn(celeba: Path) -> Iterator[Record]:
    srcnn = Deblurrer(trained("deblur", "deblur-srcnn", f"data={celeba}"))
    records = (result.record for result in evaluate_deblur({"srcnn": srcnn}, CaptionedSplit(celeba)))
    return (record for record in records if record["system"] == "srcnn")


@benchmark("masks-head", ENCODER, minutes=1.5)
def measure_mask_head(masks: Path) -> Iterator[Record]:
    model, splits = CaptionFace(), read_masks(masks, "voc")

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
