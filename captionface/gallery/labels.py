"""What a labels file, `--person`, a folder's name and XMP regions say of the photos that are being added."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from captionface.errors import DataError, ImageError, OnError
from captionface.gallery.inputs import Additions
from captionface.gallery.names import MAX_NAME, NameSource, clean_name
from captionface.io import xmp
from captionface.io.labels import COLUMNS, label_rows, tidy
from captionface.io.outputs import FORMULA

OnNote = Callable[[str], object]

CORNERS = ("x1", "y1", "x2", "y2")
TABLE = {**COLUMNS, **{column: (column,) for column in (*CORNERS, "box", "time", "source")}}


class Label(NamedTuple):
    """A name, a caption or both, for one face of the photo at a place. A box, and in a video a time, say which."""

    place: str
    source: NameSource
    person: str | None = None
    caption: str | None = None
    box: tuple[float, ...] | None = None
    time: float | None = None


def given_labels(
    inputs: Additions, table: Path | None, person: str | None, folder_names: bool, on_error: OnError, on_note: OnNote
) -> dict[str, list[Label]]:
    """Collect the labels that the caller gave, by place. A name in the table replaces the other two kinds.

    Raises:
        DataError: The table cannot be read, or names none of the photos.
    """
    places, labels = inputs.places, defaultdict(list)
    for where, place, cells in label_rows(table, TABLE, places, inputs.folders, on_error) if table else ():
        try:
            labels[place].append(_from_row(place, cells))
        except ValueError as error:
            on_error(DataError(f"{where}: {error}"))
    if table and places and places.keys().isdisjoint(labels):
        raise DataError(f"{table}: names none of the photos")
    for place, path in places.items() if person or folder_names else ():
        if any(label.person for label in labels[place]):
            continue
        if person:
            labels[place].append(Label(place, "label", person))
        elif place in inputs.beside_folders:
            on_note(f"{Path(place).parent}: has subfolders, so the photos directly in it are not named after it")
        else:
            folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 (a link's own name counts, not its target's)
            labels[place].append(Label(place, "folder", None if place.startswith("<") else clean_name(folder.name)))
    return labels


def xmp_labels(place: str, on_error: OnError) -> Iterator[Label]:
    """Yield the names in a photo's XMP files, or else in the photo. A packet that cannot be read goes to `on_error`."""
    try:
        layout, embedded = xmp.read_header(place)
    except ImageError:  # which is reported when its faces are sought
        return
    for file in (*xmp.sidecars(place), place):
        try:
            regions = xmp.read_regions(embedded if file == place else xmp.read_sidecar(Path(file)), layout, file)
        except (DataError, OSError) as error:
            on_error(error if isinstance(error, DataError) else DataError(f"{file}: {error.strerror}"))
            continue
        names = [(clean_name(region.name[:MAX_NAME]), region.box) for region in regions if not region.inferred]
        if names:
            yield from (Label(place, "xmp", name, box=box) for name, box in names)
            return


def _from_row(place: str, cells: Mapping[str, str]) -> Label:
    """A row that `index export` wrote reads back as it was, but without a name that was only inferred."""
    person, caption = (_unescaped(cells.get(column, "")) for column in ("person", "caption"))
    if len(person) > MAX_NAME:
        raise ValueError(f"a name has at most {MAX_NAME} characters")
    corners = [cells[corner] for corner in CORNERS if corner in cells]
    corners = corners or cells.get("box", "").strip("[]()").replace(",", " ").split()
    try:
        box, time = tuple(map(float, corners)) or None, float(cells["time"]) if corners and "time" in cells else None
    except ValueError:
        box, time = (), None
    if box is not None and not (len(box) == 4 and box[0] < box[2] and box[1] < box[3] and math.isfinite(sum(box))):
        raise ValueError("a box is four numbers of pixels, x1, y1, x2 and y2, and its time a number of seconds")
    name = None if cells.get("source") == "inferred" else clean_name(person)
    return Label(place, "label", name, tidy(caption), box, time)


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA) else cell
