"""python evaluation/whole_photos.py CELEBA: probes whose whole photo was damaged, so that detection suffers too."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from captionface import CaptionFace, NoFaceError
from captionface.benchmarks.captioned import CaptionedSplit
from captionface.benchmarks.figures import all_pairs_figures
from captionface.benchmarks.systems import embed_crops
from captionface.console import progress
from captionface.faces import degrade
from captionface.faces.align import SIZE, TEMPLATE, similarity
from captionface.faces.load import load_image

JPEG_QUALITY = 90

# The size that the face's aligned crop has in the damaged photo, and what else is done to the photo.
CONDITIONS: dict[str, tuple[int, degrade.Damage]] = {
    "24px": (24, degrade.named("clean")),
    "16px": (16, degrade.named("clean")),
    "turbulence3": (SIZE, degrade.named("turbulence3")),
}

if __name__ == "__main__":
    model, split = CaptionFace(), CaptionedSplit(Path(sys.argv[1]))
    probes = {name: np.zeros_like(split.crops) for name in CONDITIONS}
    found = {name: np.zeros_like(split.found) for name in CONDITIONS}
    for row in progress(np.flatnonzero(split.found).tolist(), "Detecting"):
        photo = load_image(split.photos[row].path)
        to_template = np.hypot(*similarity(model.finder.find(photo)[0].landmarks, TEMPLATE)[0, :2])
        for name, (side, harm) in CONDITIONS.items():
            scale = to_template * side / SIZE
            small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            try:
                (face,) = model.finder.find(degrade.jpeg(harm(small, np.random.default_rng([0, row])), JPEG_QUALITY))
            except NoFaceError:
                continue
            probes[name][row], found[name][row] = face.crop, True

    def embed(crops: np.ndarray, found: np.ndarray) -> dict[str, np.ndarray]:
        return embed_crops(model.encoder, model.fuser, crops, found, degrade.named("clean"), {"none": None})

    references = embed(split.crops, split.found)
    for name in CONDITIONS:
        for system, vectors in embed(probes[name], found[name]).items():
            # A probe without a face matches nobody: it is a false reject, as it would be for a user.
            figures = all_pairs_figures(references[system], np.nan_to_num(vectors), split.identities)
            print(json.dumps({"system": system, "damage": name, "undetected": int((~found[name]).sum()), **figures}))
