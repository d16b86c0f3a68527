"""Verification on ROF, FG-NET and CACD-VS, and the README's table of all recognition benchmarks."""

from collections.abc import Callable

from evaluation.catalogue import FACES, evaluate, summary, table
from evaluation.cells import (
    NAMES,
    Record,
    Rows,
    against_sface,
    by_folds,
    gain,
    measured,
    percent,
    span,
    tar,
    tar_with_interval,
)
from evaluation.result_files import read, read_current

evaluate(__name__, "rof", "rof ROF", FACES, minutes=3)
evaluate(__name__, "fgnet", "fgnet FGNET", FACES, minutes=0.5)
evaluate(__name__, "cacd-vs", "cacd-vs CACD-VS", FACES, minutes=2.5)

ROF_PROBES = {"small": "Small faces", "sunglasses": "Sunglasses", "masked": "Masks"}


@summary("results", rank=20)
def rof_summary() -> Rows:
    return [
        [
            f"[{name}](#small-faces-sunglasses-and-masks): TAR at FAR 1e-4 on ROF",
            *against_sface(read("rof"), lambda r: tar(r, 1e-4), damage=probe),
        ]
        for probe, name in ROF_PROBES.items()
    ]


@summary("results", rank=21)
def ages_summary() -> Rows:
    return [
        [
            "[From infancy on](#across-ages): TAR at FAR 1e-3 on FG-NET",
            *against_sface(read("fgnet"), lambda r: tar(r, 1e-3)),
        ],
        [
            "[Adults, years apart](#across-ages): accuracy on CACD-VS",
            *against_sface(read("cacd-vs"), lambda r: percent(r["accuracy"], 2)),
        ],
    ]


@table
def headline() -> Rows:
    """Only of current results."""

    def column(result: str, damage: str | None, cell: Callable[[Record], str]) -> dict[str, str]:
        return {r["system"]: cell(r) for r in measured(read_current(result), "tar") if r.get("damage") == damage}

    columns = {
        **{f"ROF, {probe}": column("rof", probe, lambda r: tar(r, 1e-4)) for probe in ROF_PROBES},
        "FG-NET": column("fgnet", None, lambda r: tar(r, 1e-3)),
        "CACD-VS": column("cacd-vs", "clean", lambda r: percent(r["accuracy"], 2)),
        "LFW": column("lfw", "clean", lambda r: percent(r["accuracy"], 2)),
        "CelebA": column("celeba", "clean", lambda r: tar(r, 1e-4)),
        "CelebA, 16 px": column("celeba", "16px", lambda r: tar(r, 1e-4)),
    }
    rows = ([NAMES[system], *(own.get(system, "–") for own in columns.values())] for system in ("encoder", "none"))
    return [["", *columns], *rows]


@table
def rof() -> Rows:
    records, cells = measured(read("rof"), "tar"), dict[str, list[str]]()
    for r in records:
        cells.setdefault(NAMES[r["system"]], []).extend([tar_with_interval(r), gain(r)])
    probes = {r["damage"]: r for r in records}
    counts = [cell for r in probes.values() for cell in (f"{r['probes']:,} / {r['undetected_probes']}", "")]
    enrolled = f"{records[0]['enrolled']:,} / {records[0]['undetected_enrolled']}"
    return [
        ["", *(cell for probe in probes for cell in (probe.capitalize(), "Gain"))],
        *([name, *row] for name, row in cells.items()),
        ["Probes / without a face", *counts],
        ["Enrolled / without a face", *[enrolled, ""] * len(probes)],
    ]


@table
def fgnet() -> Rows:
    rows = [["", "TAR at 1e-3", "Gain", "TAR at 1e-4", "EER", "Photos without a face"]]
    for r in measured(read("fgnet"), "tar"):
        metrics = [tar_with_interval(r, 1e-3), gain(r), tar(r, 1e-4), percent(r["eer"], 2), str(r["undetected"])]
        rows.append([NAMES[r["system"]], *metrics])
    return rows


@table
def children() -> Rows:
    rows = [["One person", "Pairs", "Match"]]
    for r in measured(read("fgnet"), "genuine_matches"):
        matched = span(r["matched"], *r["interval"]) if r["genuine_pairs"] else "–"
        rows.append([r["group"].capitalize(), f"{r['genuine_pairs']:,}", matched])
    return rows


@table
def cacd_vs() -> Rows:
    return by_folds(read("cacd-vs"))
