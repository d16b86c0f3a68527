"""`captionface train` and `captionface runs`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from captionface.cli import common as shared
from captionface.errors import CaptionFaceError


class Model(StrEnum):
    appearance = "appearance"
    attributes = "attributes"
    branch = "branch"
    captionface = "captionface"
    deblur = "deblur"
    detector = "detector"
    expression = "expression"
    gptface = "gptface"
    keypoints = "keypoints"
    masks = "masks"
    refiner = "refiner"


def train(
    model: Annotated[Model, typer.Argument(help="What to train.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Config values.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML recipe.")] = None,
) -> None:
    """Train a model, or resume its run. Without a config, the recipe is the shipped weights'."""
    from captionface.encoders.branch import train as branch_task
    from captionface.faces.detector import train as detector_task
    from captionface.faces.refiner import train as refiner_task
    from captionface.fusion import train as fusion_task
    from captionface.tasks.appearance import train as appearance_task
    from captionface.tasks.attributes import train as attribute_task
    from captionface.tasks.deblur import train as deblur_task
    from captionface.tasks.expression import train as expression_task
    from captionface.tasks.keypoints import train as keypoint_task
    from captionface.tasks.masks import train as mask_task
    from captionface.training import loop
    from captionface.training.config import load_config
    from gptface import train as gptface_task

    kinds: dict[Model, tuple[Any, Any]] = {
        Model.appearance: (appearance_task.AppearanceTask, appearance_task.AppearanceConfig),
        Model.attributes: (attribute_task.AttributeTask, attribute_task.AttributeConfig),
        Model.branch: (branch_task.BranchTask, branch_task.BranchConfig),
        Model.captionface: (fusion_task.CaptionFaceTask, fusion_task.CaptionFaceConfig),
        Model.deblur: (deblur_task.DeblurTask, deblur_task.DeblurConfig),
        Model.detector: (detector_task.DetectorTask, detector_task.DetectorConfig),
        Model.expression: (expression_task.ExpressionTask, expression_task.ExpressionConfig),
        Model.gptface: (gptface_task.GPTFaceTask, gptface_task.GPTFaceConfig),
        Model.keypoints: (keypoint_task.KeypointTask, keypoint_task.KeypointConfig),
        Model.masks: (mask_task.MaskTask, mask_task.MaskConfig),
        Model.refiner: (refiner_task.RefinerTask, refiner_task.RefinerConfig),
    }
    task, settings = kinds[model]
    with shared.reporting():
        loop.train(task, load_config(settings, config, overrides or ()))


def runs(
    folders: Annotated[list[Path] | None, typer.Argument(help="Runs, or folders of runs. By default runs/.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="F.png", help="Draw the learning curves.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Compare training runs: their best validation figures, their curves, and the settings that differ."""
    from captionface.io.pictures import check_target
    from captionface.training import history

    with shared.reporting() as outcome:
        if plot:
            check_target(plot)
        found = []
        for path in folders or [Path("runs")]:
            try:
                found += [history.History.read(folder) for folder in history.run_folders(path)]
            except CaptionFaceError as error:
                outcome.fail(error)
        rows = []
        for run, own in zip(found, history.differences(found), strict=True):
            if as_json:
                shared.print_json({"run": str(run.folder), "best": run.best, "settings": own, "history": run.rows})
            last = run.rows[-1] if run.rows else {"step": 0, "seconds": 0}
            row = {"Run": run.folder, "Step": f"{last['step']}/{run.config.get('steps')}"}
            row |= {"Minutes": f"{last['seconds'] / 60:.1f}", "Loss": run.sparkline("loss")}
            row |= {"Score": run.sparkline("score"), "Best at": run.best.get("step", "")}
            row |= {name: f"{run.best[name]:.4g}" for name in history.figure_names([run])}
            rows.append((row, " ".join(f"{key}={value}" for key, value in own.items())))
        if rows and not as_json:
            columns = list(dict.fromkeys(name for row, _ in rows for name in row))
            shared.print_table([*columns, "Differs in"], [[*(r.get(c, "") for c in columns), own] for r, own in rows])
        if plot and found:
            history.plot(found, plot)
