"""How many times the promised share of impostors match at the thresholds of `verify`."""

from collections.abc import Callable, Iterable

from evaluation.catalogue import FACES, evaluate, summary, table
from evaluation.cells import Record, Rows, measured, one_of, percent
from evaluation.result_files import read, read_current

evaluate(__name__, "promise", "promise FAIRFACE", FACES, minutes=4.5)


@summary("results", rank=40)
def promise_summary() -> Rows:
    groups = [r for r in read("promise") if r["condition"] == "clean" and r["times"] is not None]
    worst = max(groups, key=lambda r: r["times"])
    return [
        [
            "[False accepts](#by-age-and-race) on FairFace, in times the promise",
            f"{one_of(groups, group='all')['times']:.1f}",
            "–",
        ],
        [f"The same in its worst group ({worst['group']})", f"{worst['times']:.1f}", "–"],
    ]


@summary("results", rank=41)
def elsewhere_summary() -> Rows:
    groups = [r for r in measured([*read("rof"), *read("fgnet")], "promise") if r["times"] is not None]
    worst = max(groups, key=lambda r: r["times"])
    return [
        [
            f"[The same at its worst](#on-other-photos) on ROF and FG-NET ({worst['group']})",
            f"{worst['times']:.1f}",
            "–",
        ]
    ]


@table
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


def promise_rows(records: Iterable[Record], name: Callable[[Record], str]) -> Rows:
    rows = [["Strangers", "Photos", "Without a face", "Refused, %", "Pairs", "False accepts", "Times the promise"]]
    for r in records:
        counts = [f"{r[key]:,}" for key in ("photos", "undetected", "impostor_pairs", "false_accepts")]
        times = "–" if r["times"] is None else f"{r['times']:,.1f}"
        times += " ({:,.1f}–{:,.1f})".format(*r["interval"]) if r["false_accepts"] else ""
        rows.append([name(r)[0].upper() + name(r)[1:], *counts[:2], percent(r["refused"]), *counts[2:], times])
    return rows


@table
def promise_groups() -> Rows:
    return promise_rows((r for r in read("promise") if r["condition"] == "clean"), lambda r: r["group"])


@table
def promise_conditions() -> Rows:
    return promise_rows((r for r in read("promise") if r["condition"] != "clean"), lambda r: r["condition"])


@table
def promise_elsewhere() -> Rows:
    names = {"rof": "ROF", "fgnet": "FG-NET"}
    records = measured([*read("rof"), *read("fgnet")], "promise")
    return promise_rows(records, lambda r: f"{names[r['benchmark']]}, {r['group']}")
