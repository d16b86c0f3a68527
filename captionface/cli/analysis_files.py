"""The files that `captionface analyze` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from captionface.datasets.blitz import write_submission
from captionface.errors import UsageError
from captionface.io.files import canonical_path, check_writable, staged
from captionface.reports.drawing import draw
from captionface.tasks.analysis import Analysis

COLUMNS = {"age": ["age"], "mask": ["bbox", "masktype"]}
MARKED = ".analysis.jpg"


class Outputs:
    """Refuses, before the work, whatever could not be written or would replace a photo or another's result."""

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
            if (
                file.suffix.lower() != ".csv"
                or list(map(canonical_path, self._tables.values())).count(canonical_path(file)) > 1
            ):
                raise UsageError(f"{file}: needs a name of its own that ends in .csv")
            check_writable(file)
        by_stem: dict[str, str] = {}
        for image in images if folder or self._tables else ():
            if (other := by_stem.setdefault(Path(image).stem, image)) != image:
                raise UsageError(f"{other} and {image} would have the same ImageID, or marked copy; rename one")
        if folder and images:
            if replaced := {canonical_path(folder / f"{stem}{MARKED}") for stem in by_stem} & set(
                map(canonical_path, images)
            ):
                raise UsageError(f"{min(replaced)}: is an input, and would be replaced; --draw into another folder")
            check_writable(folder / MARKED)

    def add(self, image: str, faces: Sequence[Analysis]) -> None:
        if self._folder:
            with staged(self._folder / f"{Path(image).stem}{MARKED}") as stage:
                draw(image, faces).save(stage, quality=92)
        if self._tables:
            mask = faces[0].mask
            self._rows["age"].append([image, faces[0].age_bucket])
            self._rows["mask"].append(
                [image, list(map(round, mask.box if mask else [0] * 4)), mask.type if mask else ""]
            )

    def finish(self) -> None:
        for part, file in self._tables.items():
            if self._rows[part]:
                write_submission(file, COLUMNS[part], self._rows[part])
