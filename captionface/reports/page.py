"""Pieces of an HTML page that needs no other file. Whatever is not `Markup` is escaped, and so stays text."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup
from PIL import Image

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Example = tuple[Sequence[np.ndarray], str]  # uint8 pictures that belong together, and what to say of them

PAGE = Markup("""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1c2330; max-width: 1100px; margin: 2em auto; padding: 0 1em }}
h1 {{ overflow-wrap: anywhere }} h2 {{ font-size: 1.15em; margin-top: 2em; border-bottom: 1px solid #d5dae3 }}
section {{ overflow-x: auto }} img {{ max-width: 100% }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .2em 1.4em .2em 0; text-align: left; border-bottom: 1px solid #eceff4 }}
figure {{ display: inline-table; margin: 0 1em 1em 0; vertical-align: top }} figure img {{ max-width: none }}
figcaption {{ display: table-caption; caption-side: bottom; font-size: .8em; overflow-wrap: anywhere }}
</style>
<h1>{title}</h1>
{sections}
</html>
""")


def page(title: str, sections: Iterable[tuple[str, Markup]]) -> str:
    """Return a whole HTML page of sections, each a heading and its content."""
    parts = (Markup("<h2>{}</h2>\n<section>{}</section>\n").format(*section) for section in sections)
    return PAGE.format(title=title, sections=Markup().join(parts))


def is_our_page(path: Path) -> bool:
    """Whether a file starts as `page` has started every report, up to its title."""
    opening = str(PAGE).partition("<title>")[0]
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(opening)) == opening


def table(rows: Sequence[Sequence[object]]) -> Markup:
    """Return a table whose first row is the header."""

    def line(cell: Markup, row: Sequence[object]) -> Markup:
        return Markup("<tr>{}</tr>").format(Markup().join(map(cell.format, row)))

    lines = (line(Markup("<td>{}</td>" if i else "<th>{}</th>"), row) for i, row in enumerate(rows))
    return Markup("<table>{}</table>").format(Markup().join(lines))


def chart(figure: Figure, description: str) -> Markup:
    """Return a Matplotlib figure as an embedded PNG, with the description as its alternative text."""
    figure.savefig(file := io.BytesIO(), format="png", dpi=100)
    return Markup('<img src="{}" alt="{}">').format(data_url(file.getvalue(), "png"), description)


def examples(items: Iterable[Example]) -> Markup:
    """Return each example's pictures side by side, above its caption."""
    figure = Markup('<figure><img src="{}" alt=""><figcaption>{}</figcaption></figure>')
    parts = (figure.format(data_url(jpeg(np.hstack(pictures)), "jpeg"), text) for pictures, text in items)
    return Markup().join(parts) or Markup("There are none.")


def jpeg(picture: np.ndarray | Image.Image) -> bytes:
    """Encode an RGB picture as JPEG."""
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def data_url(content: bytes, kind: str) -> str:
    """Return a data URL for an encoded picture of this kind, such as "png"."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
