"""Verification on all pairs of CelebA's captioned test photos, clean and degraded."""

from collections.abc import Iterator
from pathlib import Path

from captionface import CaptionFace
from captionface.benchmarks.captioned import evaluate_captioned
from captionface.benchmarks.systems import Systems
from captionface.datasets.captioned import CaptionedSplit
from evaluation.catalogue import (
    FACES,
    benchmark,
    evaluate,
    summary,
    table,
)
from evaluation.cells import (
    NAMES,
    Record,
    Rows,
    against_sface,
    by_damage,
    gain,
    one_of,
    percent,
    tar,
    tar_with_interval,
)
from evaluation.result_files import read

UNSEEN = "--damage night --damage webp --damage ghost --damage smear"
HARDER = "--damage 12px --damage turbulence1 --damage turbulence2 --damage turbulence3"

evaluate(__name__, "celeba", "celeba CELEBA --captions none", FACES, minutes=2.5, sharing="write")
evaluate(__name__, "celeba-unseen", f"celeba CELEBA --faces-only {UNSEEN}", FACES, minutes=3.5)
evaluate(__name__, "celeba-harder", f"celeba CELEBA --faces-only {HARDER}", FACES, minutes=3)
evaluate(__name__, "face2text", "celeba CELEBA --texts face2text --captions none", FACES, minutes=0.8)


@benchmark("celeba-generated", (*FACES, "portrait", "gptface"), minutes=3)
def measure_generated(celeba: Path) -> Iterator[Record]:
    model = CaptionFace()
    systems, captions = Systems.of(model, controls=False), {"generated": model.captioner.describe_for_fusion}
    for result in evaluate_captioned(systems, CaptionedSplit(celeba), ("clean", "16px"), captions):
        yield result.record


@summary("results", rank=11)
def celeba_summary() -> Rows:
    clean, poor = (against_sface(read("celeba"), lambda r: tar(r, 1e-4), damage=name) for name in ("clean", "16px"))
    given = tar(one_of(read("celeba"), system="given", damage="16px"), 1e-4)
    return [
        ["[Ordinary photos](#celebas-captioned-test-photos): TAR at FAR 1e-4 on CelebA", *clean],
        ["The same with the probe shrunk to 16 px", *poor],
        ["The same with [its caption](#what-text-adds) in the fusion", given, f"{poor[0]} (no caption)"],
    ]


def without_captions(result: str) -> list[Record]:
    return [record for record in read(result) if record["system"] not in ("given", "wrong")]


@table
def celeba() -> Rows:
    records = {(r["system"], r["damage"]): r for r in read("celeba")}
    rows = [["", "Clean", "Gain", "EER", "16 px", "Gain", "EER", "16 px, FAR 1e-3", "16 px, FAR 1e-5"]]
    for system in dict.fromkeys(system for system, _ in records):
        clean, poor = records[system, "clean"], records[system, "16px"]
        cells = (cell for r in (clean, poor) for cell in (tar_with_interval(r), gain(r), percent(r["eer"], 2)))
        rows.append([NAMES[system], *cells, tar(poor, 1e-3), tar(poor, 1e-5)])
    return rows


@table
def celeba_generated() -> Rows:
    return by_damage([r for r in read("celeba-generated") if r["system"] in ("none", "generated")], tar_with_interval)


@table
def harder() -> Rows:
    return by_damage(without_captions("celeba-harder"), tar_with_interval)


@table
def harder_eer() -> Rows:
    return by_damage(without_captions("celeba-harder"), lambda record: percent(record["eer"], 2))


@table
def unseen() -> Rows:
    records = without_captions("celeba-unseen")
    gains = [gain(r) for r in records if r["system"] == "none" and "gain" in r]
    return by_damage(records, tar_with_interval) + [["CaptionFace's gain", *gains]] * bool(gains)


@table
def face2text() -> Rows:
    return by_damage(read("face2text"), tar_with_interval)
