"""python evaluation/deblur.py CELEBA: the shipped network beside SRCNN, and what it does to verification."""

import json
import sys
from pathlib import Path

from trained import trained

from captionface import CaptionFace
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors
from captionface.benchmarks.verification import all_pairs_metrics
from captionface.datasets.captioned import CaptionedSplit
from captionface.tasks.deblur.evaluate import evaluate_deblur, restored_faces
from captionface.tasks.deblur.predictor import Deblurrer
from captionface.tasks.deblur.train import DeblurConfig, DeblurTask

if __name__ == "__main__":
    root, model = Path(sys.argv[1]), CaptionFace()
    srcnn, split = Deblurrer(trained(DeblurTask, DeblurConfig, "deblur-srcnn", f"data={root}")), CaptionedSplit(root)
    for result in evaluate_deblur({"srcnn": srcnn, "deblur": model.deblurrer}, split):
        print(json.dumps(result.record))
    probes = {"input": restored_faces(split, "blur", None), "deblur": restored_faces(split, "blur", model.deblurrer)}
    systems = Systems.of(model)
    references, *embedded = (systems.embed(crops, split.found) for crops in (split.crops, *probes.values()))
    for probe, vectors in zip(probes, embedded, strict=True):
        for system in ("encoder", "none"):
            figures = all_pairs_metrics(*score_factors(references[system], vectors[system]), split.identities)
            print(json.dumps({"system": system, "probe": probe} | figures))
