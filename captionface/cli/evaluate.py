"""`captionface evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import calibrate, evaluate_auxiliary, evaluate_real
from captionface.cli import common as shared
from captionface.cli import rendering as figures

app = typer.Typer(help="Run a benchmark.", no_args_is_help=True)
app.add_typer(evaluate_real.app)
app.add_typer(evaluate_auxiliary.app)


class Captions(StrEnum):
    generated = "generated"
    none = "none"


class Texts(StrEnum):
    mmceleba = "mmceleba"
    face2text = "face2text"
    dialog = "dialog"


PAIRS = {
    "lfw": "LFW's official pairs.",
    "calfw": "CALFW's pairs, across ages.",
    "cplfw": "CPLFW's pairs, across poses.",
    "agedb-30": "AgeDB's pairs, 30 years apart.",
    "cfp-fp": "CFP's pairs of a frontal face and a profile.",
    "pairs": "your own list of image_a, image_b, same.",
}
DAMAGE_HELP = (
    "Done to the probe: clean, a size like 16px, turbulence1 to 3, blur, occlusion, night, webp, ghost, smear."
)
Root = Annotated[Path, typer.Argument(metavar="PATH", help="The data set's folder.")]
Damages = Annotated[list[str] | None, typer.Option(help=f"{DAMAGE_HELP} Repeatable; by default clean and 16px.")]
CaptionsOption = Annotated[Captions, typer.Option(help="none leaves out the row with GPTFace's captions, the slowest.")]


def pairs(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="An InsightFace .bin file, a list of pairs, or a folder with either.")],
    photos: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Where the listed photos are.")] = None,
    damage: Annotated[
        list[str] | None, typer.Option(help=f"{DAMAGE_HELP} Repeatable; by default clean, and for a report 16px too.")
    ] = None,
    captions: Annotated[str, typer.Option(metavar="FILE|generated|none", help="For one more row.")] = "generated",
    mirror: Annotated[bool, typer.Option("--mirror", help="Average each vector with its mirror image's.")] = False,
    aligned: shared.Aligned = False,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    from captionface import CaptionFace
    from captionface.benchmarks.pairs import evaluate_pairs, given_captions
    from captionface.benchmarks.systems import CaptionSource, Systems
    from captionface.datasets.pair_sets import read_pairs
    from captionface.faces import degrade

    with figures.output(str(context.info_name), path, as_json, report) as out:
        harms = {name: degrade.named(name) for name in damage or (["clean", "16px"] if report else ["clean"])}
        name = str(context.info_name)
        listed, model = read_pairs(name, path, photos), CaptionFace(device, weights, encoder)
        sources: dict[str, CaptionSource] = {}
        if captions == "generated":
            sources["generated"] = model.captioner.describe
        elif captions != "none":
            sources["given"] = given_captions(listed, Path(captions))
            _ = model.fuser  # which refuses an encoder that has no fusion to give them to
        records = evaluate_pairs(Systems.of(model), listed, sources, harms, aligned, mirror, out.report)
        out.show(({"benchmark": name} | record for record in records), figures.verification_cells)


for benchmark, subject in PAIRS.items():
    app.command(benchmark, help=f"Verification on {subject}")(pairs)


@app.command("celeba", help="Verification on CelebA's captioned test photos: every clean face against every other.")
@app.command("table", help="The same on the test split of your own table of image, identity and caption.")
def captioned(
    context: typer.Context,
    root: Annotated[Path, typer.Argument(metavar="PATH", help="CelebA's folder, or your table.")],
    texts: Annotated[Texts, typer.Option(help="Which of CelebA's captions, and so which photos.")] = Texts.mmceleba,
    damage: Damages = None,
    captions: CaptionsOption = Captions.generated,
    faces_only: Annotated[bool, typer.Option("--faces-only", help="Leave out every row with a caption.")] = False,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    from captionface import CaptionFace
    from captionface.benchmarks.captioned import evaluate_captioned
    from captionface.benchmarks.systems import CaptionSource, Systems
    from captionface.datasets.captioned import CaptionedSplit

    with figures.output(str(context.info_name), root, as_json, report) as out:
        model = CaptionFace(device, weights, encoder)
        split = CaptionedSplit(root, "test", "table" if context.info_name == "table" else "celeba", texts.value)
        sources: dict[str, CaptionSource] = {}
        if not faces_only:
            sources = {"given": split.captions, "wrong": split.wrong_captions()}
            sources |= {"generated": model.captioner.describe} if captions == "generated" else {}
        records = evaluate_captioned(Systems.of(model), split, damage or ["clean", "16px"], sources, out.report)
        out.show(records, figures.verification_cells, plotted=1, missed=figures.MATCHES_NOBODY)


@app.command()
def cub(
    root: Root,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "timm:resnet18.a1_in1k",
) -> None:
    """Name the species of CUB-200-2011's test photos, with and without their captions."""
    from captionface import CaptionFace
    from captionface.benchmarks.birds import evaluate_birds

    with figures.output("cub", root, as_json, report) as out:
        model = CaptionFace(device, weights, encoder)
        records = evaluate_birds(model.encoder, model.fuser if model.fuses else None, root, out.report)
        out.show(records, figures.percent_cells(**{"Rank-1": "rank_1"}))


@app.command()
def captions(
    root: Root,
    damage: Damages = None,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """GPTFace's captions of CelebA's captioned test photos, beside one constant caption."""
    from gptface import GPTFace
    from gptface.evaluate import evaluate_captions

    with figures.output("captions", root, as_json, report) as out:
        out.show(
            evaluate_captions(GPTFace(device, weights, encoder), root, damage or ["clean", "16px"], out.report),
            figures.caption_cells,
        )


@app.command()
def attributes(
    root: Root,
    damage: Damages = None,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """The 40 attributes of CelebA's captioned test photos, and finding each photo by its caption."""
    from captionface import CaptionFace
    from captionface.datasets.captioned import CaptionedSplit
    from captionface.tasks.attributes.evaluate import evaluate_attributes

    with figures.output("attributes", root, as_json, report) as out:
        model = CaptionFace(device, weights, encoder)
        records = evaluate_attributes(
            model.encoder, model.attributes, CaptionedSplit(root), damage or ["clean", "16px"], out.report
        )
        out.show(records, figures.attribute_cells)


@app.command()
def identification(
    root: Root,
    damage: Damages = None,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Search for CelebA's test photos among one photo of each person, with and without a description."""
    from captionface import CaptionFace
    from captionface.benchmarks.identification import Identification
    from captionface.benchmarks.systems import Systems

    with figures.output("identification", root, as_json, report) as out:
        model = CaptionFace(device, weights, encoder)
        benchmark = Identification(Systems.of(model), model.attributes, root)
        records = benchmark.records(damage or ["clean", "16px"], out.report)
        out.show(records, figures.identification_cells, missed=figures.MATCHES_NOBODY)


@app.command()
def crowd(
    root: Root,
    grids: Annotated[int, typer.Option(min=1, help="How many pictures to search.")] = 200,
    side: Annotated[int, typer.Option(min=2, max=30, help="Faces along each side of a picture.")] = 10,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Find one person in a picture of 100 of CelebA's test faces, given another photo of them."""
    from captionface import CaptionFace
    from captionface.benchmarks.crowd import evaluate_crowd
    from captionface.benchmarks.systems import Systems

    with figures.output("crowd", root, as_json, report) as out:
        model = CaptionFace(device, weights, encoder)
        record = evaluate_crowd(model.embed, Systems.of(model).thresholds, root, grids, side)
        shares = map(figures.percent, (record["accuracy"], record["unnormalised_accuracy"]))
        found = "Found" if record["normalised"] else "Found (no cohort, so unnormalised)"
        row = (grids, *shares, f"{record['median_seconds']:.2f}")
        out.show_one(record, ("Grids", found, "Found, unnormalised", "Seconds a grid"), [row])


app.command()(calibrate.calibrate)
