"""`captionface evaluate deblur`."""

from pathlib import Path
from typing import Annotated

import typer

from captionface.cli.benchmark import BenchmarkRun, benchmark


@benchmark(without=("encoder",))
def deblur(
    run: BenchmarkRun, root: Annotated[Path, typer.Argument(metavar="PATH", help="CelebA's folder, or your table.")]
) -> None:
    """PSNR and SSIM of the captioned test faces: blurred, restored, and restored without having been blurred."""
    from captionface.datasets.captioned import CaptionedSplit
    from captionface.tasks.deblur.evaluate import evaluate_deblur
    from captionface.tasks.deblur.predictor import Deblurrer

    split = CaptionedSplit(root, layout="celeba" if root.is_dir() else "table")
    results = evaluate_deblur({"deblur": Deblurrer(run.front_end().weights_file("deblur"), run.device)}, split)
    run.show(results, lambda r: {"PSNR": f"{r['psnr']:.2f}", "SSIM": f"{r['ssim']:.3f}"})
