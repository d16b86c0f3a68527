"""`captionface analyze`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from captionface import commands as shared
from captionface.console import messages, progress
from captionface.errors import UsageError

if TYPE_CHECKING:
    from captionface.analysis import Analysis

SURE = 0.7  # the chance above which the table names an attribute
UNSAID = {"Attractive", "Male", "No_Beard", "Young"}  # in the table; the JSON has all 40


class Region(StrEnum):
    face = "face"
    periocular = "periocular"


def analyze(
    inputs: shared.Inputs,
    only: Annotated[str | None, typer.Option(metavar="PART,...", help="Some of: age, gender, attributes.")] = None,
    race: Annotated[bool, typer.Option("--race", help="Estimate race too, in UTKFace's five classes.")] = False,
    region: Annotated[Region, typer.Option(help="periocular reads age and gender from the eyes alone.")] = Region.face,
    age_csv: Annotated[Path | None, typer.Option(metavar="F.csv", help="Write AI Blitz's ImageID,age.")] = None,
    face: shared.FaceOption = shared.FaceChoice.main,
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Estimate age, gender and 40 attributes. All are estimates of appearance."""
    from captionface import CaptionFace
    from captionface.analysis import chosen_parts
    from captionface.data import blitz
    from captionface.faces.load import expand

    with shared.reporting() as outcome:
        wanted = None if only is None else only.lower().replace(",", " ").split()
        parts, images = chosen_parts(wanted, race, region.value), list(expand(inputs))
        if age_csv:
            if face == "all" or "age" not in parts:
                raise UsageError("--age-csv has one age for each photo, so it needs the age, and --face main")
            blitz.check_submission(age_csv, map(str, images))
        analyzer = CaptionFace(device, weights).analyzer
        results = analyzer.stream(progress(images, "Analyzing"), parts, region.value, face.value, aligned, outcome.fail)
        rows, ages = [], []
        for result in results:
            if face == "main":
                shared.note_other_faces(result.image, result.faces_in_image)
            ages += [(result.image, result.age_bucket)] if age_csv else []
            if as_json:
                asked = ("image", "box", *parts)
                shared.print_json({key: value for key, value in asdict(result).items() if key.split("_")[0] in asked})
            else:
                rows.append(_cells(result))
        if rows:
            shared.print_table(list(rows[0]), [list(row.values()) for row in rows])
            messages.print("These are estimates of appearance.")
        if age_csv and ages:
            blitz.write_submission(age_csv, ["age"], ages)


def _cells(result: "Analysis") -> dict[str, str]:
    cells = {"Image": result.image, "Box": " ".join(f"{value:.0f}" for value in result.box)}
    if result.age_interval:
        cells["Age"] = f"{result.age} ({result.age_interval[0]}–{result.age_interval[1]})"
    if result.gender:
        cells["Gender"] = f"{result.gender} {result.gender_probability:.0%}"
    if result.race:
        cells["Race"] = f"{result.race} {result.race_probability:.0%}"
    if result.attributes:
        names = (name for name, chance in result.attributes.items() if chance > SURE and name not in UNSAID)
        cells["Attributes"] = ", ".join(name.replace("_", " ").lower() for name in names)
    return cells
