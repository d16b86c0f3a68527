"""`captionface deblur`."""

from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages, progress
from captionface.errors import ImageError, UsageError


def deblur(
    source: Annotated[Path, typer.Argument(metavar="IMAGE|FOLDER", help="A photo, or a folder of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="A .png, .jpg or .webp; or a folder.")],
    aligned: shared.Aligned = False,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    weights: shared.WeightsOption = None,
) -> None:
    """Write a sharper copy of a photo. The detail that it adds is a guess, and no evidence of who is shown."""
    from captionface import CaptionFace
    from captionface.io.images import expand
    from captionface.io.outputs import real_path
    from captionface.io.pictures import SUFFIXES, check_targets, save_picture

    with shared.reporting() as outcome:
        jobs = {source: output}
        if source.is_dir():
            if real_path(output).is_relative_to(real_path(source)):
                raise UsageError(f"{output}: is inside {source}; choose a folder outside it")
            photos = [Path(str(photo)) for photo in expand(source) if photo != source]
            names = {photo: photo.relative_to(source) for photo in photos}
            jobs = {p: output / (n if n.suffix.lower() in SUFFIXES else f"{n}.png") for p, n in names.items()}
            if not jobs:
                raise ImageError(f"{source}: holds no photos")
            if len(set(jobs.values())) < len(jobs):
                raise UsageError(f"{source}: two of its photos would get the same name, such as a.heic and a.heic.png")
        check_targets(jobs.values(), inputs=jobs)
        model, written = CaptionFace(device, weights), 0
        for photo in progress(list(jobs), "Deblurring"):
            try:
                save_picture(model.deblur(photo, aligned=aligned), jobs[photo])
            except ImageError as error:
                outcome.fail(error)
                continue
            written += 1
            if as_json:
                shared.print_json({"image": str(photo), "output": str(jobs[photo])})
        if written and not as_json:
            messages.print(
                f"Wrote {shared.printable(str(output))}" + (f": photos {written}" if source.is_dir() else "")
            )
