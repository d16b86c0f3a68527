"""`captionface train` and `captionface calibrate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from captionface import commands as shared
from captionface.console import messages


class Model(StrEnum):
    branch = "branch"
    captionface = "captionface"
    gptface = "gptface"


def train(
    model: Annotated[Model, typer.Argument(help="What to train.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Config values.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML recipe.")] = None,
) -> None:
    """Train a model, or resume its run. Without a config, the recipe is the shipped weights'."""
    from captionface.training import branch_task, fusion_task, loop
    from captionface.training.config import load_config
    from gptface import task as gptface_task

    with shared.reporting():
        match model:
            case Model.branch:
                loop.train(branch_task.BranchTask, load_config(branch_task.BranchConfig, config, overrides or ()))
            case Model.captionface:
                settings = load_config(fusion_task.CaptionFaceConfig, config, overrides or ())
                loop.train(fusion_task.CaptionFaceTask, settings)
            case Model.gptface:
                loop.train(gptface_task.GPTFaceTask, load_config(gptface_task.GPTFaceConfig, config, overrides or ()))


def calibrate(
    celeba: Annotated[Path, typer.Argument(help="CelebA's folder.")],
    weights: Annotated[Path, typer.Argument(help="A folder with your captionface.safetensors.")],
    device: shared.Device = "cpu",
) -> None:
    """Write thresholds.json beside your own weights, from identities that were held out of training."""
    from captionface import CaptionFace
    from captionface.benchmarks import calibration
    from captionface.runtime.files import check_writable

    with shared.reporting():
        model, target = CaptionFace(device, weights), weights / "thresholds.json"
        check_writable(target)
        calibration.calibrate(model.encoder, model.fuser, celeba).save(target)
        messages.print(f"Wrote {target}")
