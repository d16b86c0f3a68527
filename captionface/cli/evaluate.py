"""`captionface evaluate`."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from captionface import commands as shared
from captionface.console import messages

app = typer.Typer(help="Run a benchmark.", no_args_is_help=True)

Record = dict[str, Any]

SYSTEMS = {
    "encoder": "Frozen encoder",
    "branch": "Encoder and branch",
    "none": "CaptionFace, no caption",
    "given": "CaptionFace, given caption",
    "wrong": "CaptionFace, wrong caption",
    "generated": "CaptionFace, generated caption",
    "constant": "Constant caption",
    "gptface": "GPTFace",
    "majority": "The commoner value",
    "labels": "The true labels",
    "estimator": "Attribute estimator",
}


class Captions(StrEnum):
    generated = "generated"
    none = "none"


DAMAGE_HELP = "Done to the probe: clean, a size such as 16px, turbulence1 to 3, occlusion, night, webp, ghost or smear."
Root = Annotated[Path, typer.Argument(metavar="PATH", help="The data set's folder.")]
Damages = Annotated[list[str] | None, typer.Option(help=f"{DAMAGE_HELP} Repeatable; by default clean and 16px.")]
CaptionsOption = Annotated[Captions, typer.Option(help="none leaves out the row with GPTFace's captions, the slowest.")]


@app.command()
def lfw(
    root: Root,
    damage: Annotated[str, typer.Option(help=DAMAGE_HELP)] = "clean",
    captions: CaptionsOption = Captions.generated,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Verification on LFW's official pairs, from the original photos."""
    from captionface import CaptionFace
    from captionface.benchmarks.lfw import evaluate_lfw

    with shared.reporting():
        model = CaptionFace(device, weights)
        sources = {"none": None, **({"generated": model.captioner.describe} if captions == "generated" else {})}
        _show(evaluate_lfw(model.encoder, model.fuser, root, sources, damage), _verification_cells, as_json)


@app.command()
def celeba(
    root: Root,
    damage: Damages = None,
    captions: CaptionsOption = Captions.generated,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Verification on CelebA's captioned test photos: every clean face against every other face."""
    from captionface import CaptionFace
    from captionface.benchmarks.captioned import CaptionedSplit, evaluate_captioned

    with shared.reporting():
        model = CaptionFace(device, weights)
        describe = model.captioner.describe if captions == "generated" else None
        records = evaluate_captioned(
            model.encoder, model.fuser, CaptionedSplit(root), damage or ["clean", "16px"], describe
        )
        _show(records, _verification_cells, as_json)


@app.command()
def captions(
    root: Root,
    damage: Damages = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """GPTFace's captions of CelebA's captioned test photos, beside one constant caption."""
    from gptface import GPTFace
    from gptface.benchmark import evaluate_captions

    with shared.reporting():
        _show(evaluate_captions(GPTFace(device, weights), root, damage or ["clean", "16px"]), _caption_cells, as_json)


@app.command()
def attributes(
    root: Root,
    damage: Damages = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """The 40 attributes of CelebA's captioned test photos, and finding each photo by its caption."""
    from captionface import CaptionFace
    from captionface.benchmarks.attributes import evaluate_attributes
    from captionface.benchmarks.captioned import CaptionedSplit

    with shared.reporting():
        model = CaptionFace(device, weights)
        records = evaluate_attributes(
            model.encoder, model.attributes, CaptionedSplit(root), damage or ["clean", "16px"]
        )
        _show(records, _attribute_cells, as_json)


@app.command()
def identification(
    root: Root,
    damage: Damages = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Search for CelebA's test photos among one photo of each person, with and without a description."""
    from captionface import CaptionFace
    from captionface.benchmarks.identification import Identification

    with shared.reporting():
        model = CaptionFace(device, weights)
        benchmark = Identification(model.encoder, model.fuser, model.attributes, model.thresholds, root)
        _show(benchmark.records(damage or ["clean", "16px"]), _identification_cells, as_json)


@app.command()
def crowd(
    root: Root,
    grids: Annotated[int, typer.Option(min=1, help="How many pictures to search.")] = 200,
    side: Annotated[int, typer.Option(min=2, max=30, help="Faces along each side of a picture.")] = 10,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Find one person in a picture of 100 of CelebA's test faces, given another photo of them."""
    from captionface import CaptionFace
    from captionface.benchmarks.crowd import evaluate_crowd

    with shared.reporting():
        record = evaluate_crowd(CaptionFace(device, weights).embed, root, grids, side)
        if as_json:
            shared.print_json(record)
        else:
            row = (grids, f"{100 * record['accuracy']:.1f}", f"{record['median_seconds']:.2f}")
            shared.print_table(("Grids", "Found", "Seconds a grid"), [row])


def _show(records: Iterable[Record], cells: Callable[[Record], dict[str, str]], as_json: bool) -> None:
    rows, undetected = [], 0
    for record in records:
        if as_json:
            shared.print_json(record)
        rows.append({"System": SYSTEMS[record["system"]], "Probe": record["damage"], **cells(record)})
        undetected = record.get("undetected", 0)
    if not as_json:
        shared.print_table(list(rows[0]), [list(row.values()) for row in rows])
        if any("*" in cell for row in rows for cell in row.values()):
            print("* unsupported: fewer than ten impostors lie above the threshold")
    if undetected:
        messages.print(f"note: no face was found in {undetected} photos; each of their pairs counts as an error")


def _verification_cells(record: Record) -> dict[str, str]:
    cells = {"Accuracy": f"{100 * record['accuracy']:.2f}"} if "accuracy" in record else {}
    for point in record["tar_at_far"]:
        cells[f"TAR@{point['far']:.0e}".replace("-0", "-")] = (
            f"{100 * point['tar']:.2f}{'' if point['supported'] else '*'}"
        )
    return cells | {"EER": f"{100 * record['eer']:.2f}", "AUC": f"{100 * record['auc']:.2f}"}


def _attribute_cells(record: Record) -> dict[str, str]:
    recalls = {f"Recall@{rank}": f"{100 * record['captions'][f'recall_at_{rank}']:.1f}" for rank in (1, 5, 10)}
    return {"Accuracy": f"{100 * record['accuracy']:.2f}", **recalls}


def _identification_cells(record: Record) -> dict[str, str]:
    columns = {"Rank-1": "rank_1", "Rank-5": "rank_5", "TPIR@1%": "tpir"}
    return {column: f"{100 * record[key]:.1f}" for column, key in columns.items()}


def _caption_cells(record: Record) -> dict[str, str]:
    columns = {"BLEU-4": "bleu4", "METEOR": "meteor", "ROUGE-L": "rouge_l", "Precision": "attribute_precision"}
    columns |= {"Recall": "attribute_recall", "Distinct": "distinct"}
    return {column: f"{100 * record[key]:.1f}" for column, key in columns.items()}
