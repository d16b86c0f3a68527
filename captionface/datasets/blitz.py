"""The CSV files of AI Blitz XIII: an `ImageID`, which is the stem of a photo's name, and its labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from captionface.io.images import photos_under
from captionface.io.tables import read_table
from captionface.io.text_files import report_missing


def blitz_rows(file: Path, columns: Sequence[str]) -> Iterator[tuple[str, Path, dict[str, str]]]:
    """Read one of the challenge's tables.

    Args:
        file: Such as train.csv, whose photos are in train/.
        columns: The labels to read.

    Yields:
        Each row's file and line for errors, its photo and its cells. Missing photos are counted in a note.

    Raises:
        DataError: The table is malformed, or none of its photos is there.
    """
    photos = {path.stem: path for path in photos_under(file.with_suffix(""))}
    present, missing = 0, []
    for number, cells in read_table(file, {name: (name.lower(),) for name in ("ImageID", *columns)}):
        name = cells.get("ImageID", "")
        if path := photos.get(name) or photos.get(name.removeprefix("'")) or photos.get(Path(name).stem):
            present += 1
            yield f"{file}, line {number}", path, cells
        else:
            missing.append(name)
    report_missing(file, missing, present, file.with_suffix(""))
