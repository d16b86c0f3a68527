"""`captionface evaluate`."""

from enum import StrEnum
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from captionface.cli import calibrate, evaluate_real, rendering
from captionface.cli import common as shared
from captionface.cli.benchmark import CONDITIONS, DAMAGE_HELP, BenchmarkRun, Damages, Root, benchmark
from captionface.console import note
from captionface.registry import tasks
from captionface.reports.results import Result

app = typer.Typer(help="Run a benchmark.", no_args_is_help=True)
app.add_typer(evaluate_real.app)


class Captions(StrEnum):
    """Whether a benchmark has a row with GPTFace's captions."""

    generated = "generated"
    none = "none"


class Texts(StrEnum):
    """The captions that were published for CelebA."""

    mmceleba = "mmceleba"
    face2text = "face2text"
    dialog = "dialog"


PAIRS = {
    "lfw": "LFW's official pairs.",
    "calfw": "CALFW's pairs, across ages.",
    "cplfw": "CPLFW's pairs, across poses.",
    "agedb-30": "AgeDB's pairs, 30 years apart.",
    "cfp-fp": "CFP's pairs of a frontal face and a profile.",
    "pairs": "your own list of image_a, image_b, same, and perhaps caption_a and caption_b.",
}
CaptionsOption = Annotated[Captions, typer.Option(help="none leaves out the row with GPTFace's captions, the slowest.")]


@benchmark()
def pairs(
    run: BenchmarkRun,
    path: Annotated[Path, typer.Argument(help="An InsightFace .bin file, a list of pairs, or a folder with either.")],
    photos: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Where the listed photos are.")] = None,
    damage: Annotated[
        list[str] | None, typer.Option(help=f"{DAMAGE_HELP} Repeatable; by default clean, and for a report 16px too.")
    ] = None,
    captions: Annotated[str, typer.Option(metavar="FILE|generated|none", help="For one more row.")] = "generated",
    mirror: Annotated[bool, typer.Option("--mirror", help="Average each vector with its mirror image's.")] = False,
    aligned: shared.Aligned = False,
) -> None:
    """Score a list of pairs. The subcommand's name says whose list it is."""
    from captionface.benchmarks.pairs import evaluate_pairs, given_captions
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.pair_sets import read_pairs
    from captionface.faces import degrade
    from captionface.fusion.predictor import CaptionSource

    degradations = {name: degrade.named(name) for name in damage or (["clean", "16px"] if run.report else ["clean"])}
    listed, model = read_pairs(run.name, path, photos), run.model()
    sources: dict[str, CaptionSource] = {}
    if listed.captions and captions not in ("generated", "none"):
        note(f"{listed.source}: its caption columns are not used, since --captions names a file")
    elif listed.captions and not model.fuser:
        note(f"{listed.source}: its caption columns are not used, since this encoder has no trained fusion")
    elif listed.captions:
        sources["given"] = listed.captions
    if captions == "generated":
        sources["generated"] = model.captioner.describe_for_fusion
    elif captions != "none":
        sources["given"] = given_captions(listed, Path(captions))
        model.require_fuser()
    results = evaluate_pairs(Systems.of(model), listed, sources, degradations, aligned, mirror)
    run.show((result.named(benchmark=run.name) for result in results), rendering.verification_cells)


for name, subject in PAIRS.items():
    app.command(name, help=f"Verification on {subject}")(pairs)


@app.command("celeba", help="Verification on CelebA's captioned test photos: every clean face against every other.")
@app.command("table", help="The same on the test split of your own table, or folder for each person.")
@benchmark()
def captioned(
    run: BenchmarkRun,
    root: Annotated[Path, typer.Argument(metavar="PATH", help="CelebA's folder, or your table or folder.")],
    texts: Annotated[Texts, typer.Option(help="Which of CelebA's captions, and so which photos.")] = Texts.mmceleba,
    damage: Damages = None,
    captions: CaptionsOption = Captions.generated,
    faces_only: Annotated[bool, typer.Option("--faces-only", help="Leave out every row with a caption.")] = False,
    all_photos: Annotated[
        bool, typer.Option("--all-photos", help="Take the test photos without captions too. CelebA's reach FAR 1e-6.")
    ] = False,
) -> None:
    """Score all pairs of a captioned test split, which is CelebA's or a table's."""
    from captionface.benchmarks.captioned import evaluate_captioned
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.captioned import CaptionedSplit
    from captionface.fusion.predictor import CaptionSource

    model = run.model()
    split = CaptionedSplit(root, "test", "auto" if run.name == "table" else "celeba", texts.value, all_photos)
    sources: dict[str, CaptionSource] = {}
    if not faces_only:
        sources = {"given": split.captions, "wrong": split.wrong_captions()} if split.captions else {}
        sources |= {"generated": model.captioner.describe_for_fusion} if captions == "generated" else {}
    results = evaluate_captioned(Systems.of(model), split, damage or CONDITIONS, sources)
    run.show(results, rendering.verification_cells, plotted=1, missed=rendering.MATCHES_NOBODY)


@app.command()
@benchmark(encoder="timm:resnet18.a1_in1k")
def cub(run: BenchmarkRun, root: Root) -> None:
    """Name the species of CUB-200-2011's test photos, with and without their captions."""
    from captionface.benchmarks.birds import evaluate_birds

    model = run.model()
    results = evaluate_birds(model.encoder, model.fuser, root)
    run.show(results, rendering.percent_cells(**{"Rank-1": "rank_1"}))


@app.command()
@benchmark()
def identification(run: BenchmarkRun, root: Root, damage: Damages = None) -> None:
    """Search for CelebA's test photos among one photo of each person, with and without a description."""
    from captionface.benchmarks.identification import Identification
    from captionface.benchmarks.systems import Systems

    model = run.model()
    protocol = Identification(Systems.of(model), model.appearance.estimator, root)
    results = protocol.records(damage or CONDITIONS)
    run.show(results, rendering.identification_cells, missed=rendering.MATCHES_NOBODY)


@app.command()
@benchmark()
def crowd(
    run: BenchmarkRun,
    root: Root,
    grids: Annotated[int, typer.Option(min=1, help="How many pictures to search.")] = 200,
    side: Annotated[int, typer.Option(min=2, max=30, help="Faces along each side of a picture.")] = 10,
) -> None:
    """Find one person in a picture of 100 of CelebA's test faces, given another photo of them."""
    from captionface.benchmarks.crowd import evaluate_crowd
    from captionface.benchmarks.systems import Systems

    model = run.model()
    record = evaluate_crowd(model.embed, Systems.of(model).thresholds, root, grids, side)
    shares = map(rendering.percent, (record["accuracy"], record["unnormalised_accuracy"]))
    found = "Found" if record["normalised"] else "Found (no cohort, so unnormalised)"
    row = (grids, *shares, f"{record['median_seconds']:.2f}")
    run.show_one(Result(record), ("Grids", found, "Found, unnormalised", "Seconds a grid"), [row])


for task in tasks().values():
    for command in task.commands:
        app.command()(resolve_name(command))
app.command()(calibrate.calibrate)
