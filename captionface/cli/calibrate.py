"""`captionface evaluate calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from captionface.cli import common as shared
from captionface.console import messages, note
from captionface.errors import UsageError

if TYPE_CHECKING:
    from captionface.fusion.thresholds import Thresholds


def calibrate(
    data: Annotated[Path, typer.Argument(help="A folder for each person, a table of them, or CelebA's folder.")],
    folder: Annotated[
        Path, typer.Argument(help="A folder or run: gets thresholds.json. Your weights are read from it.")
    ],
    everyone: Annotated[
        bool, typer.Option("--everyone", help="Use every split that the weights were not trained on.")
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
    from captionface.datasets.photo_sets import layout_of, read_photos
    from captionface.fusion.thresholds import Thresholds
    from captionface.runtime.trained import THRESHOLDS, own_files
    from captionface.tuning.captions import with_captions
    from captionface.tuning.held_out import not_trained_on

    with shared.reporting():
        model = CaptionFace(device, folder if own_files(folder) else None, encoder)
        if (layout := layout_of(data)) == "cub":
            raise UsageError(f"{data}: holds CUB's birds, and thresholds are for faces")
        target = (folder.parent if folder.is_file() else folder) / THRESHOLDS
        Thresholds.check_target(target, with_cohort=bool(cohort))
        splits, fuser = read_photos(data, layout), model.fuser
        photos = not_trained_on(model, splits if everyone else {"validation": splits["validation"]}, layout)
        if fuser and layout != "celeba":
            photos = with_captions(photos, device)
        if cohort:
            thresholds = calibration.calibrate_broadly(model, photos, splits["train"], data, cohort)
        else:
            thresholds = calibration.calibrate(model.encoder, fuser, photos, data, model.scores_from)
            note(f"without --cohort, the thresholds hold only for people and photos like those of {data}")
        thresholds.save(target)
        messages.print(f"Wrote {shared.printable(str(target))}. They {claim(thresholds)}.")


def claim(thresholds: Thresholds) -> str:
    """Say which rates thresholds can promise, to continue a sentence about them."""
    if thresholds.supported <= thresholds.fars[0]:
        return f"hold for false accept rates down to {thresholds.fars[0]:g}"
    return f"were checked on too few people to promise a false accept rate below {thresholds.supported:g}"
