"""Show what the thresholds of `verify` decide: false accepts against the promise, and genuine matches."""

from collections.abc import Iterable

from captionface.cli.rendering import Renderer, percent
from captionface.reports.results import Result

PROMISE = ("Strangers", "Photos", "No face", "Refused, %", "Pairs", "False accepts", "Times the promise")


def show_promise(out: Renderer, results: Iterable[Result], after_another: bool = False) -> None:
    """A row for each of `promise_records`. `after_another` says that a table stands above this one."""
    rows = []
    for r in out.records(results):
        name = r["group"] if r.get("condition", "clean") == "clean" else f"both {r['condition']}"
        counts = [f"{r[key]:,}" for key in ("photos", "undetected", "impostor_pairs", "false_accepts")]
        times = "–" if r["times"] is None else f"{r['times']:,.1f}"
        rows.append([name, *counts[:2], percent(r["refused"]), *counts[2:], times])
    out.table(PROMISE, rows, title="False accepts at the promised 1e-4", after_another=after_another)


def show_genuine_matches(out: Renderer, results: Iterable[Result]) -> None:
    """A row for each age group's pairs of one person, under another table."""
    rows = [
        [f"{r['group']}, at most {r['years_apart']} years apart", f"{r['genuine_pairs']:,}", percent(r["matched"])]
        for r in out.records(results)
    ]
    out.table(("One person", "Pairs", "Match, %"), rows, title="Genuine matches", after_another=True)
