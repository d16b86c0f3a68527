"""`captionface train` and `captionface calibrate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from captionface import commands as shared
from captionface.console import messages


class Model(StrEnum):
    attributes = "attributes"
    branch = "branch"
    captionface = "captionface"
    gptface = "gptface"


def train(
    model: Annotated[Model, typer.Argument(help="What to train.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Config values.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML recipe.")] = None,
) -> None:
    """Train a model, or resume its run. Without a config, the recipe is the shipped weights'."""
    from captionface.training import attribute_task, branch_task, fusion_task, loop
    from captionface.training.config import load_config
    from gptface import task as gptface_task

    kinds: dict[Model, tuple[Any, Any]] = {
        Model.attributes: (attribute_task.AttributeTask, attribute_task.AttributeConfig),
        Model.branch: (branch_task.BranchTask, branch_task.BranchConfig),
        Model.captionface: (fusion_task.CaptionFaceTask, fusion_task.CaptionFaceConfig),
        Model.gptface: (gptface_task.GPTFaceTask, gptface_task.GPTFaceConfig),
    }
    task, settings = kinds[model]
    with shared.reporting():
        loop.train(task, load_config(settings, config, overrides or ()))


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
