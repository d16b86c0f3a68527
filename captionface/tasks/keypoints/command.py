"""`captionface evaluate keypoints`."""

from enum import StrEnum
from typing import Annotated

import typer

from captionface.cli.benchmark import BenchmarkRun, Root, benchmark
from captionface.cli.rendering import percent_cells


class Points(StrEnum):
    """The layouts of keypoint labels."""

    ibug = "ibug"
    dlib = "dlib"
    imm = "imm"


@benchmark(without=("encoder",))
def keypoints(
    run: BenchmarkRun,
    root: Root,
    layout: Annotated[Points, typer.Option(help="How its points are saved.")] = Points.ibug,
) -> None:
    """The error of the keypoints on a test split, beside that of the training faces' mean shape."""
    from captionface.tasks.keypoints.data import read_keypoints
    from captionface.tasks.keypoints.evaluate import evaluate_keypoints
    from captionface.tasks.keypoints.predictor import KeypointAnalyzer

    front_end, splits = run.front_end(), read_keypoints(root, layout.value)
    results = evaluate_keypoints(front_end.finder, KeypointAnalyzer(front_end), splits["train"], splits["test"])
    run.show(results, percent_cells(Error="error", Failures="failures"))
