"""python evaluation/tables.py: fill each `<!-- table: NAME -->` of the docs from the result files."""

import re

import analysis_tables
import celeba_tables
import other_tables
import real_tables
import search_tables
import speed_tables
from cells import ROOT
from result_files import NotMeasuredError, watched

PAGES = (ROOT / "README.md", ROOT / "docs/speed.md", *sorted(ROOT.glob("docs/*results.md")))
MODULES = (real_tables, celeba_tables, search_tables, other_tables, analysis_tables, speed_tables)
TABLES = {table.__name__: table for module in MODULES for table in module.TABLES}
# A marker, and all that `rendered` has written under it.
MARKED = re.compile(r"(<!-- table: (\w+) -->\n)((?:\|.*\n)*(?:\n\*(?:Measured with|Not measured yet).*\*\n)*)")


def rendered(name: str) -> str:
    """A table in Markdown, and under it a sentence for each earlier release that its results are from."""
    try:
        with watched() as releases:
            header, *rows = TABLES[name]()
    except NotMeasuredError as error:
        return f"\n*Not measured yet: `python evaluation/reproduce.py DATA {error}` makes this table.*\n"
    text = "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
    for release in sorted({release for release in releases.values() if release}):
        results = [f"`{result}`" for result, own in releases.items() if own == release]
        part = "" if len(results) == len(releases) else f": the figures of {' and '.join(results)}"
        text += f"\n*Measured with release {release}'s code and weights{part}.*\n"
    return text


def filled(page: str) -> str:
    return MARKED.sub(lambda marker: marker[1] + rendered(marker[2]), page)


def write_tables() -> None:
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    write_tables()
