"""The commands of `captionface evaluate` for the models that `analyze` and `deblur` run."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.cli import rendering as figures

app = typer.Typer()


class People(StrEnum):
    utkface = "utkface"
    celeba = "celeba"
    ubipr = "ubipr"
    blitz = "blitz"


class Points(StrEnum):
    ibug = "ibug"
    dlib = "dlib"
    imm = "imm"


class Splits(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"


@app.command()
def appearance(
    path: Annotated[Path, typer.Argument(help="The data set's folder, or AI Blitz's CSV.")],
    layout: Annotated[People, typer.Option(help="Which data set it is.")] = People.utkface,
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="appearance, periocular-age, periocular-gender, or your weights.")
    ] = "appearance",
    split: Annotated[Splits, typer.Option()] = Splits.test,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
) -> None:
    """Age, gender and race against a data set's labels. The JSON adds confusion matrices and errors by group."""
    from captionface.runtime.trained import MODELS, SHIPPED
    from captionface.tasks.appearance.data import read_people
    from captionface.tasks.appearance.evaluate import evaluate_appearance
    from captionface.tasks.appearance.predictor import AppearanceEstimator

    with figures.output("appearance", path, as_json, report) as out:
        estimator = AppearanceEstimator(SHIPPED / f"{model}.safetensors" if model in MODELS else Path(model), device)
        record = evaluate_appearance(estimator, read_people(path, layout.value)[split.value], out.report)
        out.show_one({"benchmark": layout.value, "split": split.value} | record, *figures.trait_table(record))


@app.command()
def keypoints(
    root: Annotated[Path, typer.Argument(metavar="PATH", help="The data set's folder.")],
    layout: Annotated[Points, typer.Option(help="How its points are saved.")] = Points.ibug,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """The error of the keypoints on a test split, beside that of the training faces' mean shape."""
    from captionface import CaptionFace
    from captionface.tasks.keypoints.data import read_shapes
    from captionface.tasks.keypoints.evaluate import evaluate_keypoints

    with figures.output("keypoints", root, as_json, report) as out:
        model, splits = CaptionFace(device, weights), read_shapes(root, layout.value)
        records = evaluate_keypoints(
            model.finder, model.analyzer.keypoints(), splits["train"], splits["test"], out.report
        )
        out.show(records, figures.percent_cells(Error="error", Failures="failures"))


@app.command()
def masks(
    path: Annotated[Path, typer.Argument(help="A folder of Pascal VOC files, or AI Blitz's CSV.")],
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Whether a mask is worn, its type and its box, on a test split."""
    from captionface import CaptionFace
    from captionface.tasks.masks.data import read_masks
    from captionface.tasks.masks.evaluate import evaluate_masks

    with figures.output("masks", path, as_json, report) as out:
        model, faces = CaptionFace(device, weights), read_masks(path, "voc" if path.is_dir() else "blitz")["test"]
        record = {"system": "masks"} | evaluate_masks(
            model.finder, model.analyzer.masks().candidates, faces, out.report
        )
        out.show([record], figures.percent_cells(Worn="worn", Type="type", AP="average_precision"))


@app.command()
def expression(
    path: Annotated[Path, typer.Argument(help="FER2013's folder, or AI Blitz's CSV.")],
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Instead, compare an SVC and a small network on the train split.")
    ] = False,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Negative, neutral or positive, on a test split."""
    from captionface import CaptionFace
    from captionface.tasks.expression.evaluate import evaluate_expression

    with figures.output("expression", path, as_json, report) as out:
        if cross_validate:
            from captionface.tasks.expression import cross_validation

            records = list(cross_validation.cross_validate(path))
        else:
            records = evaluate_expression(CaptionFace(device, weights).analyzer.expression(), path, out.report)
        out.show(records, figures.percent_cells(**{"Weighted F1": "weighted_f1"}))


@app.command()
def deblur(
    root: Annotated[Path, typer.Argument(metavar="PATH", help="CelebA's folder, or your table.")],
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """PSNR and SSIM of the captioned test faces: blurred, restored, and restored without having been blurred."""
    from captionface import CaptionFace
    from captionface.datasets.captioned import CaptionedSplit
    from captionface.tasks.deblur.evaluate import evaluate_deblur

    with figures.output("deblur", root, as_json, report) as out:
        split = CaptionedSplit(root, layout="celeba" if root.is_dir() else "table")
        records = evaluate_deblur({"deblur": CaptionFace(device, weights).deblurrer}, split, out.report)
        out.show(records, lambda r: {"PSNR": f"{r['psnr']:.2f}", "SSIM": f"{r['ssim']:.3f}"})
