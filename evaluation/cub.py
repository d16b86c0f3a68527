"""python evaluation/cub.py CUB: train CaptionFace on birds, with and without captions, and score both."""

import json
import sys
from pathlib import Path

from trained import trained

from captionface import CaptionFace
from captionface.benchmarks.birds import evaluate_birds
from captionface.fusion.predictor import Fuser
from captionface.fusion.train import CaptionFaceConfig, CaptionFaceTask

NO_TEXT = ("drop_captions=1", "losses.global_alignment=0", "losses.local_alignment=0", "losses.adaptation=0")

if __name__ == "__main__":
    root = Path(sys.argv[1])
    encoder = CaptionFace(encoder="timm:resnet18.a1_in1k").encoder
    for name, overrides in (("captionface-cub-no-text", NO_TEXT), ("captionface-cub", ())):
        file = trained(CaptionFaceTask, CaptionFaceConfig, "captionface-cub", f"data={root}", *overrides, name=name)
        for record in (result.record for result in evaluate_birds(encoder, Fuser(file, encoder, "torch-cpu"), root)):
            if not overrides or record["system"] == "none":
                print(json.dumps(record | {"system": "control"} if overrides else record))
