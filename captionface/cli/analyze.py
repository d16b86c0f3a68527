"""`captionface analyze`."""

from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages, progress
from captionface.registry import default_parts

if TYPE_CHECKING:
    from captionface.tasks.analysis import Analysis


class Region(StrEnum):
    """The values of `--region`."""

    face = "face"
    periocular = "periocular"


def analyze(
    inputs: shared.ImagePaths,
    only: Annotated[
        str | None, typer.Option(metavar="PART,...", help=f"Of {', '.join(default_parts('face'))}.")
    ] = None,
    race: Annotated[bool, typer.Option("--race", help="Estimate race too, in UTKFace's five classes.")] = False,
    region: Annotated[Region, typer.Option(help="periocular reads age and gender from the eyes alone.")] = Region.face,
    draw: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write a marked copy of each photo.")] = None,
    age_csv: Annotated[Path | None, typer.Option(metavar="F.csv", help="Write AI Blitz's ImageID,age.")] = None,
    mask_csv: Annotated[Path | None, typer.Option(metavar="F.csv", help="Write its ImageID,bbox,masktype.")] = None,
    face: shared.FaceOption = shared.FaceChoice.main,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Estimate age, gender, 49 attributes, 68 keypoints, expression and masks. All are estimates of appearance."""
    from captionface.cli.analysis_files import Outputs
    from captionface.faces.finder import InputOptions
    from captionface.frontend import FrontEnd
    from captionface.io.images import expand
    from captionface.tasks.analysis import Analyzer, chosen_parts

    with shared.reporting(only_prints=not (draw or age_csv or mask_csv)) as outcome:
        parts = chosen_parts(None if only is None else only.lower().replace(",", " ").split(), race, region.value)
        images = list(dict.fromkeys(map(str, expand(inputs))))
        outputs = Outputs(images, parts, face == "all", draw, {"age": age_csv, "mask": mask_csv})
        analyzer, rows, shown = Analyzer(FrontEnd(device, weights)), [], ("image", "box", *parts)
        options = InputOptions(face.value, aligned, outcome.fail)
        results = analyzer.stream(progress(images, "Analyzing"), parts, region.value, options)
        for image, group in groupby(results, lambda result: result.image):
            outputs.add(image, faces := list(group), outcome.fail)
            if face == "main":
                shared.note_other_faces(image, faces[0].faces_in_image)
            for result in faces:
                if as_json:
                    fields = vars(result) | {"mask": result.mask and vars(result.mask)}
                    shared.print_json({key: value for key, value in fields.items() if key.split("_")[0] in shown})
                else:
                    rows.append(_cells(result, parts))
        outputs.finish()
        if rows:
            shared.print_table(list(rows[0]), [list(row.values()) for row in rows])
            advice = " --json and --draw give the keypoints." if "keypoints" in parts and not draw else ""
            messages.print(f"These are estimates of appearance.{advice}")


def _cells(result: Analysis, parts: list[str]) -> dict[str, str]:
    from captionface.tasks.analysis import notable

    cells = {"Image": result.image, "Box": " ".join(f"{value:.0f}" for value in result.box)}
    if result.age_interval:
        cells["Age"] = f"{result.age} ({result.age_interval[0]}–{result.age_interval[1]})"
    for field, value in vars(result).items():
        if field in parts and hasattr(result, name := f"{field}_probability"):
            cells[field.capitalize()] = "unknown" if value is None else f"{value} {getattr(result, name):.0%}"
    if "mask" in parts:
        cells["Mask"] = result.mask.type if result.mask else "none"
    if result.attributes:
        cells["Attributes"] = ", ".join(notable(result))
    return cells
