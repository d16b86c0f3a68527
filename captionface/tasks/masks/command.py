"""`captionface evaluate masks`."""

from pathlib import Path
from typing import Annotated

import typer

from captionface.cli.benchmark import BenchmarkRun, benchmark
from captionface.cli.rendering import percent_cells


@benchmark(without=("encoder",))
def masks(
    run: BenchmarkRun, path: Annotated[Path, typer.Argument(help="A folder of Pascal VOC files, or AI Blitz's CSV.")]
) -> None:
    """Whether a mask is worn, its type and its box, on a test split."""
    from captionface.tasks.masks.data import read_masks
    from captionface.tasks.masks.evaluate import evaluate_masks
    from captionface.tasks.masks.predictor import MaskAnalyzer

    front_end, faces = run.front_end(), read_masks(path, "voc" if path.is_dir() else "blitz")["test"]
    result = evaluate_masks(front_end.finder, MaskAnalyzer(front_end).candidates, faces)
    run.show([result.named(system="masks")], percent_cells(Worn="worn", Type="type", AP="average_precision"))
