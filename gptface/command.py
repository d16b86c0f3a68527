"""`captionface evaluate captions`."""

from typing import Annotated

import typer

from captionface.cli.benchmark import CONDITIONS, BenchmarkRun, Damages, Root, benchmark
from captionface.cli.rendering import percent_cells
from gptface.cli import StyleChoice

CELLS = percent_cells(
    **{"BLEU-4": "bleu4", "METEOR": "meteor", "ROUGE-L": "rouge_l"},
    **{"Precision": "attribute_precision", "Recall": "attribute_recall", "Distinct": "distinct"},
)

StyleOption = Annotated[
    StyleChoice, typer.Option(help="celeba is scored against Multi-Modal CelebA-HQ, and plain against Face2Text.")
]


@benchmark()
def captions(run: BenchmarkRun, root: Root, damage: Damages = None, style: StyleOption = StyleChoice.celeba) -> None:
    """GPTFace's captions of CelebA's captioned test photos, beside one constant caption."""
    from gptface.evaluate import evaluate_captions
    from gptface.predictor import GPTFace

    run.show(evaluate_captions(GPTFace(front_end=run.front_end()), root, damage or CONDITIONS, style.value), CELLS)
