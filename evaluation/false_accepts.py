"""python evaluation/false_accepts.py CELEBA: the share of test strangers that `verify`'s thresholds let through."""

import json
import sys
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.calibration import WAYS, population
from captionface.data.celeba import read_celeba
from captionface.data.photos import captioned
from captionface.faces import degrade
from captionface.model.thresholds import QUALITIES, kind_of_pair

DAMAGES = ("clean", "16px", "12px")
FARS = (1e-3, 1e-4, 1e-5)

if __name__ == "__main__":
    root, model = Path(sys.argv[1]), CaptionFace()
    photos = captioned(read_celeba(root)["test"], root)
    faces = population(model.encoder, model.fuser, photos, [degrade.named(name) for name in DAMAGES])
    rows = dict(zip(DAMAGES, np.split(np.arange(len(faces.identities)), len(DAMAGES)), strict=True))
    for first, second in combinations_with_replacement(DAMAGES, 2):
        for captions in ("none", "second", "both", "same"):
            accepted, pairs = np.zeros(len(FARS)), 0
            for a, b in np.ndindex(len(QUALITIES), len(QUALITIES)):
                left, right = (side[faces.qualities[side] == q] for side, q in ((rows[first], a), (rows[second], b)))
                scores, kind = faces.impostors(left, right, captions), kind_of_pair(a, b, WAYS[captions])
                accepted += [np.count_nonzero(scores > model.thresholds.at(far, kind)) for far in FARS]
                pairs += len(scores)
            measured = {f"{far:.0e}": rate for far, rate in zip(FARS, accepted / pairs, strict=True)}
            print(json.dumps({"first": first, "second": second, "captions": captions, "pairs": pairs, "far": measured}))
