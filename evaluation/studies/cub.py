"""Train CaptionFace on birds, with and without captions, and score both."""

from collections.abc import Iterator
from pathlib import Path

from captionface import CaptionFace
from captionface.benchmarks.birds import evaluate_birds
from captionface.fusion.predictor import Fuser
from evaluation.catalogue import benchmark, table
from evaluation.cells import Record, Rows, span
from evaluation.result_files import read
from evaluation.studies._training import trained

NO_TEXT = ("drop_captions=1", "losses.global_alignment=0", "losses.local_alignment=0", "losses.adaptation=0")


@benchmark("cub", (), minutes=15)
def measure(cub: Path) -> Iterator[Record]:
    encoder = CaptionFace(encoder="timm:resnet18.a1_in1k").encoder
    for name, overrides in (("captionface-cub-no-text", NO_TEXT), ("captionface-cub", ())):
        file = trained("captionface", "captionface-cub", f"data={cub}", *overrides, name=name)
        for record in (result.record for result in evaluate_birds(encoder, Fuser(file, encoder, "torch-cpu"), cub)):
            if not overrides or record["system"] == "none":
                yield record | {"system": "control"} if overrides else record


@table
def cub() -> Rows:
    records = {r["system"]: r for r in read("cub")}
    names = {
        "encoder": "ResNet18 alone, frozen",
        "control": "No-text control",
        "none": "CaptionFace",
        "given": "CaptionFace",
    }
    return [
        ["", "Captions in training", "Captions at test time", "Rank 1"],
        *(
            [
                name,
                "yes" if s in ("none", "given") else "no",
                "yes" if s == "given" else "no",
                span(records[s]["rank_1"], *records[s]["interval"]),
            ]
            for s, name in names.items()
        ),
    ]
