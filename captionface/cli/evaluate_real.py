"""The benchmarks of `captionface evaluate` on real photos of all ages and conditions."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.cli import promise_tables as promise_figures
from captionface.cli import rendering as figures

app = typer.Typer()

Root = Annotated[Path, typer.Argument(metavar="PATH", help="The data set's folder.")]


@app.command("cacd-vs")
def cacd_vs(
    root: Root,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Verification on CACD-VS's pairs, across ages."""
    from captionface import CaptionFace
    from captionface.benchmarks.pairs import evaluate_pairs
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.cacd import read_cacd_vs
    from captionface.datasets.degraded import CLEAN

    with figures.output("cacd-vs", root, as_json, report) as out:
        pairs, systems = read_cacd_vs(root), Systems.of(CaptionFace(device, weights, encoder))
        records = evaluate_pairs(systems, pairs, {}, {"clean": CLEAN}, report=out.report)
        out.show(({"benchmark": "cacd-vs"} | record for record in records), figures.verification_cells)


@app.command()
def fgnet(
    root: Root,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """All pairs of FG-NET, from infancy on: verification, false accepts, and how often children's photos match."""
    from captionface import CaptionFace
    from captionface.benchmarks.fgnet import evaluate_fgnet
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.fgnet import read_fgnet

    with figures.output("fgnet", root, as_json, report) as out:
        photos, systems = read_fgnet(root), Systems.of(CaptionFace(device, weights, encoder))
        _show_by_measure(out, evaluate_fgnet(systems, photos, out.report))


@app.command()
def rof(
    root: Root,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Verification and false accepts on ROF's real small faces, sunglasses and masks."""
    from captionface import CaptionFace
    from captionface.benchmarks.rof import evaluate_rof
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.rof import read_rof

    with figures.output("rof", root, as_json, report) as out:
        sets, systems = read_rof(root), Systems.of(CaptionFace(device, weights, encoder))
        _show_by_measure(out, evaluate_rof(systems, sets, out.report))


@app.command()
def promise(
    root: Annotated[Path, typer.Argument(metavar="PATH", help="FairFace's folder.")],
    per_condition: Annotated[
        int, typer.Option(min=0, metavar="N", help="Photos to turn, mask, darken and so on; 0 leaves those rows out.")
    ] = 2000,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
    encoder: shared.EncoderOption = "sface",
) -> None:
    """How many times the promised 1 in 10,000 of FairFace's strangers match, by age, race and condition."""
    from captionface import CaptionFace
    from captionface.benchmarks.fairface import evaluate_promise
    from captionface.benchmarks.systems import Systems
    from captionface.datasets.fairface import read_fairface

    with figures.output("promise", root, as_json, report) as out:
        photos, model = read_fairface(root)["test"], CaptionFace(device, weights, encoder)
        systems = Systems(model.encoder, model.fuser if model.fuses else None, model.thresholds, controls=False)
        promise_figures.show_promise(out, evaluate_promise(systems, model.finder, photos, per_condition))


@app.command()
def wider(
    root: Root,
    report: figures.ReportFolder = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """The detector's recall and precision on WIDER FACE's val photos."""
    from captionface.datasets.wider import read_wider_val
    from captionface.faces.detect import Detector
    from captionface.faces.detector.evaluate import LEAST_HEIGHT, evaluate_detection

    with figures.output("wider", root, as_json, report) as out:
        scenes = read_wider_val(root)
        record = evaluate_detection(Detector(device, weights).detect, scenes)
        rows = [
            (f"Recall, at least {LEAST_HEIGHT} px high", record["faces"], record["recall"]),
            ("Precision", record["detections"], record["precision"]),
            *((f"Recall, {name} px", own["faces"], own["recall"]) for name, own in record["by_height"].items()),
        ]
        cells = [(name, f"{count:,}", figures.percent(share)) for name, count, share in rows]
        out.show_one(record, ("Figure", "Of", "Percent"), cells)


def _show_by_measure(out: figures.Output, records: Iterable[figures.Record]) -> None:
    made = list(records)
    tars, promises, matches = ([r for r in made if r["measure"] == m] for m in ("tar", "promise", "genuine_matches"))
    out.show(tars, figures.verification_cells, plotted=1, missed=figures.MATCHES_NOBODY)
    if promises:
        promise_figures.show_promise(out, promises, after_another=True)
    if matches:
        promise_figures.show_genuine_matches(out, matches)
