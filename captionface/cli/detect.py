"""`captionface detect`."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages, progress
from captionface.errors import UsageError


def detect(
    inputs: shared.ImagePaths,
    crops: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each aligned 112×112 face, as PHOTO.N.png.")
    ] = None,
    face: shared.FaceOption = shared.FaceChoice.all,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Find faces: their boxes, five landmarks and confidence, and on request their aligned crops."""
    from PIL import Image

    from captionface.faces.finder import FaceFinder, InputOptions
    from captionface.io.images import expand
    from captionface.io.pictures import check_targets, save_picture

    with shared.reporting(only_prints=not crops) as outcome:
        photos = list(dict.fromkeys(map(str, expand(inputs))))
        stems = _crop_stems(inputs, photos, crops) if crops else {}
        check_targets((Path(f"{stem}.1.png") for photo, stem in stems.items() if Path(photo).is_file()), photos)
        finder, options = FaceFinder(device, weights), InputOptions(face.value, on_error=outcome.fail)
        rows, counts = [], Counter[str]()
        for found in (one for batch in finder.batches(progress(photos, "Detecting"), options) for one in batch):
            counts[found.image] += 1
            if face == "main":
                shared.note_other_faces(found.image, found.faces_in_image)
            record: dict[str, object] = {"image": found.image, "box": found.box}
            record |= {"landmarks": found.landmarks.astype(float).round(1).tolist()}
            record |= {"confidence": round(found.confidence, 4)}
            if crops:
                record["crop"] = crop = f"{stems[found.image]}.{counts[found.image]}.png"
                save_picture(Image.fromarray(found.crop), Path(crop))
            if as_json:
                shared.print_json(record)
            else:
                rows.append((found.image, " ".join(f"{value:.0f}" for value in found.box), f"{found.confidence:.3f}"))
        if rows:
            shared.print_table(("Image", "Box", "Confidence"), rows)
            if crops:
                messages.print(f"Wrote {shared.printable(str(crops))}: crops {len(rows)}")


def _crop_stems(inputs: list[str], photos: list[str], folder: Path) -> dict[str, Path]:
    """Keep the layout under the folder that holds all inputs, so that no two photos share a name."""
    from captionface.io.outputs import real_path

    def absolute(path: str) -> Path:
        return Path(os.path.abspath(path))  # noqa: PTH100 (links are not followed)

    searched = [given for given in inputs if Path(given).is_dir()]
    if outer := [given for given in searched if real_path(folder).is_relative_to(real_path(given))]:
        raise UsageError(f"{folder}: is inside {outer[0]}; choose a folder outside it")
    try:
        root = os.path.commonpath([*map(absolute, searched), *(absolute(photo).parent for photo in photos)])
    except ValueError:
        raise UsageError("--crops: the photos must be on one drive") from None
    return {photo: folder / absolute(photo).relative_to(root) for photo in photos}
