"""Fill each `<!-- table: NAME -->` of the docs from the result files."""

import re
from operator import itemgetter

from evaluation.catalogue import catalogue
from evaluation.cells import ROOT, Rows
from evaluation.result_files import EARLIER_WEIGHTS, NotMeasuredError, watched

# A marker, and all that `rendered` has written under it.
MARKED = re.compile(r"(<!-- table: (\w+) -->\n)((?:\|.*\n)*(?:\n\*(?:Measured with|Not measured yet).*\*\n)*)")
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if MARKED.search(page.read_text("utf-8"))
]


def rendered(name: str) -> str:
    """Return a table in Markdown. It says which of its figures are not of the shipped weights."""
    if name in catalogue().summaries:
        return _summary(name)
    try:
        with watched() as origins:
            text = _markdown(catalogue().tables[name]())
    except NotMeasuredError as error:
        return _missing(error, "this table")
    for origin in sorted(set(filter(None, origins.values()))):
        results = [f"`{result}`" for result, own in origins.items() if own == origin]
        part = "" if len(results) == len(origins) else f": the figures of {' and '.join(results)}"
        text += f"\n*Measured with {origin}{part}.*\n"
    return text


def filled(page: str) -> str:
    """Return a page's text with its tables as the result files give them."""
    return MARKED.sub(lambda marker: marker[1] + rendered(marker[2]), page)


def write_tables() -> None:
    """Bring the tables of the README and the docs up to date."""
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")


def _summary(name: str) -> str:
    rows, missing = [["Measure", "Ours", "Baseline", "Weights"]], set()
    for _, part in sorted(catalogue().summaries[name], key=itemgetter(0)):
        try:
            with watched() as origins:
                own = part()
        except NotMeasuredError as error:
            missing.add(_missing(error, "more rows"))
            continue
        labels = {"earlier" if one == EARLIER_WEIGHTS else one.split("'")[0] for one in origins.values() if one}
        rows += [[*row, ", ".join(sorted(labels)) or "shipped"] for row in own]
    return _markdown(rows) + "".join(sorted(missing))


def _markdown(rows: Rows) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def _missing(error: NotMeasuredError, what: str) -> str:
    return f"\n*Not measured yet: `python -m evaluation run DATA {error}` makes {what}.*\n"
