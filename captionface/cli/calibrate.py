"""`captionface evaluate calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages, note


def calibrate(
    data: Annotated[Path, typer.Argument(help="CelebA's folder, or a table of image, identity and perhaps caption.")],
    folder: Annotated[Path, typer.Argument(help="Gets thresholds.json. Your own weights, if any, are read from it.")],
    everyone: Annotated[
        bool, typer.Option("--everyone", help="Use every split, if nothing was trained or is tested on these people.")
    ] = False,
    cohort: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FOLDER", help="FairFace or UTKFace, to make the thresholds hold for everyone. Repeatable."
        ),
    ] = None,
    device: shared.Device = "cpu",
    encoder: shared.EncoderOption = "sface",
) -> None:
    """Set the match thresholds of an encoder or of your own weights, on a data set's validation identities."""
    from captionface import CaptionFace
    from captionface.benchmarks import calibration
    from captionface.datasets.photo_sets import read_photos
    from captionface.io.files import check_writable
    from captionface.runtime.trained import own_files

    with shared.reporting():
        model = CaptionFace(device, folder if own_files(folder) else None, encoder)
        check_writable(target := folder / "thresholds.json")
        splits = read_photos(data, "celeba" if data.is_dir() else "table")
        photos = [photo for split in splits.values() for photo in split] if everyone else splits["validation"]
        fuser = model.fuser
        if cohort:
            thresholds = calibration.calibrate_broadly(model, photos, splits["train"], data, cohort)
        else:
            thresholds = calibration.calibrate(model.encoder, fuser, photos, data, model.scores_from)
            note(f"without --cohort, the thresholds hold only for people and photos like those of {data}")
        thresholds.save(target)
        messages.print(f"Wrote {shared.printable(str(target))}, for false accept rates down to {thresholds.fars[0]:g}")
