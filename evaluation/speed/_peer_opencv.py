"""Run with YUNET SFACE FOLDER SCALE main|all OUT.npy: OpenCV's own detect-and-embed loop."""

import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np


class OpenCV:
    def __init__(self, yunet: str, sface: str) -> None:
        self._detector = cv2.FaceDetectorYN.create(yunet, "", (320, 320), 0.7)
        self._recogniser = cv2.FaceRecognizerSF.create(sface, "")

    def detect(self, photo: np.ndarray, scale: float) -> np.ndarray:
        """Rows of box and landmarks in the photo, from a copy at this scale."""
        small = photo if scale == 1 else cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._detector.setInputSize(small.shape[1::-1])
        faces = self._detector.detect(small)[1]
        return np.zeros((0, 15), np.float32) if faces is None else faces / np.float32(scale)

    def embed(self, paths: Iterable[Path], scale: float, every_face: bool) -> np.ndarray:
        vectors = []
        for path in paths:
            photo = np.asarray(cv2.imread(str(path)))
            faces = sorted(self.detect(photo, scale), key=lambda face: -face[2] * face[3])
            for face in faces if every_face else faces[:1]:
                vectors.append(self._recogniser.feature(self._recogniser.alignCrop(photo, face))[0].copy())
        return np.array(vectors)


if __name__ == "__main__":
    yunet, sface, folder, scale, face, output = sys.argv[1:]
    np.save(output, OpenCV(yunet, sface).embed(sorted(Path(folder).iterdir()), float(scale), face == "all"))
