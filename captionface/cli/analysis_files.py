"""The files that `captionface analyze` writes."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from captionface.errors import ImageError, OnError, UsageError
from captionface.io.images import load_image, opened
from captionface.io.outputs import check_outputs, real_path, write_csv
from captionface.io.pictures import is_our_picture, save_picture
from captionface.reports.drawing import draw
from captionface.tasks.analysis import Analysis

COLUMNS = {"age": ["ImageID", "age"], "mask": ["ImageID", "bbox", "masktype"]}  # AI Blitz's
MARKED = ".analysis.jpg"


class Outputs:
    """The marked copies and the tables of one run. Whatever could not be written is refused before the work.

    Args:
        images: The photos' paths.
        parts: What is estimated.
        all_faces: Whether every face of a photo is analysed.
        folder: For the marked copies, if they are wanted.
        tables: The file, or None, for each part in `COLUMNS`.

    Raises:
        UsageError: A table lacks its part, two outputs would share a name, or one would replace another's file.
    """

    def __init__(
        self,
        images: list[str],
        parts: list[str],
        all_faces: bool,
        folder: Path | None,
        tables: Mapping[str, Path | None],
    ) -> None:
        self._folder, self._tables = folder, {part: file for part, file in tables.items() if file}
        self._rows: dict[str, list[list[object]]] = {part: [] for part in COLUMNS}
        for part, file in self._tables.items():
            if all_faces or part not in parts:
                raise UsageError(f"--{part}-csv has one {part} for each photo, so it needs that part, and --face main")
            if file.suffix.lower() != ".csv" or len(set(map(real_path, self._tables.values()))) < len(self._tables):
                raise UsageError(f"{file}: needs a name of its own that ends in .csv")
        self._by_stem: dict[str, str] = {}
        for image in images if folder or self._tables else ():
            if (other := self._by_stem.setdefault(Path(image).stem, image)) != image:
                raise UsageError(f"{other} and {image} would have the same ImageID, or marked copy; rename one")
        check_outputs(self._tables.values())
        if folder:
            check_outputs((folder / f"{stem}{MARKED}" for stem in self._by_stem), self._is_our_copy, images)

    def add(self, image: str, faces: Sequence[Analysis], on_error: OnError) -> None:
        """Keep a photo's table rows, and write its marked copy. If that cannot be drawn, `on_error` is told."""
        stem, mask = Path(image).stem, faces[0].mask
        if self._tables:
            self._rows["age"].append([stem, faces[0].age_bucket])
            self._rows["mask"].append([stem, list(map(round, mask.box)), mask.type] if mask else [stem, [0] * 4, ""])
        if self._folder:
            try:
                save_picture(draw(image, faces), self._folder / f"{stem}{MARKED}", self._is_our_copy)
            except ImageError as error:
                on_error(error)

    def finish(self) -> None:
        """Write each table that has a row."""
        for part, file in self._tables.items():
            if self._rows[part]:
                write_csv(file, COLUMNS[part], self._rows[part])

    def _is_our_copy(self, path: Path) -> bool:
        return is_our_picture(path) or _is_drawn_by_0_1_0(path, self._by_stem[path.name.removesuffix(MARKED)])


def _is_drawn_by_0_1_0(path: Path, photo: str) -> bool:
    """Recognise that release's copies, which have no mark: the same photo, saved at quality 92 without metadata."""

    def header(jpeg: Any) -> tuple[object, ...]:
        return jpeg.applist, jpeg.quantization, jpeg.layer

    Image.new("RGB", (1, 1)).save(sample := io.BytesIO(), "JPEG", quality=92)
    try:
        with opened(path) as picture:
            if picture.format != "JPEG" or header(picture) != header(Image.open(sample)):
                return False
        copy, original = load_image(path), load_image(photo)
    except ImageError:
        return False
    # Lines and words cover few of the pixels, and JPEG moves the others by a few grey levels.
    return copy.shape == original.shape and bool(np.median(abs(copy[::4, ::4].astype(int) - original[::4, ::4])) <= 4)
