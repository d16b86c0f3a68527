"""The tables of real photos, of the promise and of the detector, and the README's."""

from collections.abc import Callable, Iterable

from cells import NAMES, Record, Rows, gain, percent, span, tar, tar_with_interval
from result_files import read, read_current

ROF_PROBES = ("small", "sunglasses", "masked")


def measured(records: Iterable[Record], measure: str) -> list[Record]:
    return [record for record in records if record.get("measure", "tar") == measure]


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


def promise_headline() -> Rows:
    """Only of current results."""
    fairface, ages = read_current("promise"), measured(read_current("fgnet"), "promise")
    sets = {
        "FairFace": [r for r in fairface if (r["condition"], r["group"]) == ("clean", "all")],
        "Its worst age group": [r for r in fairface if r["group"].startswith("age ")],
        "Its worst race group": [r for r in fairface if r["group"] != "all" and not r["group"].startswith("age ")],
        "Worst when both are turned, covered, dark or blurred": [r for r in fairface if r["condition"] != "clean"],
        "Worst of ROF": measured(read_current("rof"), "promise"),
        "Worst of FG-NET": ages,
    }
    worst = (max((r["times"] for r in own if r["times"] is not None), default=None) for own in sets.values())
    return [list(sets), ["–" if times is None else f"{times:,.1f}" for times in worst]]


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


def fgnet() -> Rows:
    rows = [["", "TAR at 1e-3", "Gain", "TAR at 1e-4", "EER", "Photos without a face"]]
    for r in measured(read("fgnet"), "tar"):
        figures = [tar_with_interval(r, 1e-3), gain(r), tar(r, 1e-4), percent(r["eer"], 2), str(r["undetected"])]
        rows.append([NAMES[r["system"]], *figures])
    return rows


def children() -> Rows:
    rows = [["One person", "Pairs", "Match"]]
    for r in measured(read("fgnet"), "genuine_matches"):
        matched = span(r["matched"], *r["interval"]) if r["genuine_pairs"] else "–"
        rows.append([r["group"].capitalize(), f"{r['genuine_pairs']:,}", matched])
    return rows


def by_folds(records: Iterable[Record]) -> Rows:
    rows = [["", "Accuracy", "TAR at 1e-2", "TAR at 1e-3", "EER", "AUC", "Photos without a face"]]
    for r in records:
        accuracy = f"{percent(r['accuracy'], 2)} ± {percent(r['accuracy_std'], 2)}"
        figures = [accuracy, tar(r, 1e-2, 2), tar(r, 1e-3, 2), percent(r["eer"], 2), percent(r["auc"], 2)]
        rows.append([NAMES[r["system"]], *figures, str(r["undetected"])])
    return rows


def cacd_vs() -> Rows:
    return by_folds(read("cacd-vs"))


def lfw() -> Rows:
    return by_folds(read("lfw"))


def lfw_16px() -> Rows:
    return by_folds(read("lfw-16px"))


def lfw_generated() -> Rows:
    return by_folds(r for r in read("lfw-generated") if r["system"] in ("none", "generated"))


def promise_rows(records: Iterable[Record], name: Callable[[Record], str]) -> Rows:
    rows = [["Strangers", "Photos", "Without a face", "Refused, %", "Pairs", "False accepts", "Times the promise"]]
    for r in records:
        counts = [f"{r[key]:,}" for key in ("photos", "undetected", "impostor_pairs", "false_accepts")]
        times = "–" if r["times"] is None else f"{r['times']:,.1f}"
        times += " ({:,.1f}–{:,.1f})".format(*r["interval"]) if r["false_accepts"] else ""
        rows.append([name(r)[0].upper() + name(r)[1:], *counts[:2], percent(r["refused"]), *counts[2:], times])
    return rows


def promise_groups() -> Rows:
    return promise_rows((r for r in read("promise") if r["condition"] == "clean"), lambda r: r["group"])


def promise_conditions() -> Rows:
    return promise_rows((r for r in read("promise") if r["condition"] != "clean"), lambda r: r["condition"])


def promise_elsewhere() -> Rows:
    names = {"rof": "ROF", "fgnet": "FG-NET"}
    records = measured([*read("rof"), *read("fgnet")], "promise")
    return promise_rows(records, lambda r: f"{names[r['benchmark']]}, {r['group']}")


def wider() -> Rows:
    (r,) = read("wider")
    return [
        ["", "Faces or detections", "Percent"],
        ["Recall, at least 20 px high", f"{r['faces']:,}", span(r["recall"], *r["recall_interval"])],
        ["Precision", f"{r['detections']:,}", span(r["precision"], *r["precision_interval"])],
        *([f"Recall, {name} px", f"{own['faces']:,}", percent(own["recall"])] for name, own in r["by_height"].items()),
    ]


def turned() -> Rows:
    rows = [["Degrees", "Photos", "A face is found", "It is refused", "It matches the upright copy"]]
    for r in read("turned"):
        shares = [percent(r["found"]), percent(r["refused"]), span(r["matched"], *r["interval"])]
        rows.append([str(r["degrees"]), str(r["photos"]), *shares])
    return rows


def not_people_rows(records: Iterable[Record], name: Callable[[Record], str]) -> Rows:
    rows = [["", "Pictures", "With a face", "Of those, refused", "Pairs", "Pairs that match"]]
    for r in records:
        found = f"{r['with_face']:,} ({percent(r['with_face'] / r['pictures'])}%)"
        rows.append([name(r), f"{r['pictures']:,}", found, *(f"{r[key]:,}" for key in ("refused", "pairs", "matches"))])
    return rows


def pets() -> Rows:
    return not_people_rows(read("pets"), lambda r: f"`{r['kind']}`")


def non_faces() -> Rows:
    return not_people_rows(read("non-faces"), lambda r: r["kind"].capitalize() + ", `--aligned`" * r["aligned"])


HEADLINES = (headline, promise_headline)
RECOGNITION = (rof, fgnet, children, cacd_vs, lfw, lfw_16px, lfw_generated)
TABLES = (
    *HEADLINES,
    *RECOGNITION,
    promise_groups,
    promise_conditions,
    promise_elsewhere,
    wider,
    turned,
    pets,
    non_faces,
)
