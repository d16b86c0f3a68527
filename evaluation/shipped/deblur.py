"""Deblurring, and what it does to verification. The table adds the SRCNN that a study trains."""

from collections.abc import Iterator
from pathlib import Path

from captionface import CaptionFace
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors
from captionface.benchmarks.verification import all_pairs_metrics
from captionface.datasets.captioned import CaptionedSplit
from captionface.tasks.deblur.evaluate import restored_faces
from evaluation.catalogue import (
    DETECTOR,
    FACES,
    benchmark,
    evaluate,
    summary,
    table,
)
from evaluation.cells import NAMES, Record, Rows, one_of, tar_with_interval
from evaluation.result_files import read

evaluate(__name__, "deblur", "deblur CELEBA", (*DETECTOR, "deblur"), minutes=2.5)


@benchmark("deblur-verification", (*FACES, "deblur"), minutes=2.5)
def measure_verification(celeba: Path) -> Iterator[Record]:
    model, split = CaptionFace(), CaptionedSplit(celeba)
    systems = Systems.of(model)
    references = systems.embed(split.crops, split.found)
    for probe, deblurrer in (("input", None), ("deblur", model.deblurrer)):
        probes = systems.embed(restored_faces(split, "blur", deblurrer), split.found)
        for system in ("encoder", "none"):
            metrics = all_pairs_metrics(*score_factors(references[system], probes[system]), split.identities)
            yield {"system": system, "probe": probe} | metrics


@summary("analysis", rank=60)
def deblur_summary() -> Rows:
    own, blurred = (one_of(read("deblur"), system=system, damage="blur")["psnr"] for system in ("deblur", "input"))
    return [["[Deblurring](#deblurring): PSNR in dB", f"{own:.1f}", f"{blurred:.1f} (the blurred face)"]]


@table
def deblur() -> Rows:
    names = {"input": "The input", "srcnn": "SRCNN", "deblur": "U-Net (shipped)"}
    records = {(r["system"], r["damage"]): r for r in read("deblur") + read("deblur-srcnn")}
    rows = [["", "Blurred faces: PSNR, dB", "SSIM", "Sharp faces: mean / lowest PSNR"]]
    for system, name in names.items():
        r, sharp = records[system, "blur"], records.get((system, "clean"))
        kept = f"{sharp['psnr']:.1f} / {sharp['lowest_psnr']:.1f}" if sharp else "–"
        rows.append([name, "{:.2f} ({:.2f}–{:.2f})".format(r["psnr"], *r["interval"]), f"{r['ssim']:.3f}", kept])
    return rows


@table
def deblur_verification() -> Rows:
    cells = {(r["system"], r["probe"]): tar_with_interval(r) for r in read("deblur-verification")}
    rows = ([NAMES[system], cells[system, "input"], cells[system, "deblur"]] for system in ("encoder", "none"))
    return [["", "Blurred probe", "Deblurred probe"], *rows]
