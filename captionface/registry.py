"""One record for each model that can be trained. `train`, `evaluate`, `analyze`, reports and `--weights` read them.

A record names its code by import path, so reading all records loads neither PyTorch nor NumPy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name

RECORDS = (
    "captionface.tasks.portrait:TASK",
    "captionface.tasks.appearance:TASK",
    "captionface.tasks.attributes:TASK",
    "captionface.tasks.keypoints:TASK",
    "captionface.tasks.expression:TASK",
    "captionface.tasks.masks:TASK",
    "captionface.tasks.deblur:TASK",
    "captionface.faces.detector:TASK",
    "captionface.faces.refiner:TASK",
    "captionface.encoders.branch:TASK",
    "captionface.fusion:TASK",
    "gptface:TASK",
)


@dataclass(frozen=True)
class TaskRecord:
    """What the rest of the package knows of one model. Code is named as "package.module:name".

    Attributes:
        name: What `captionface train` calls it.
        trainer: Its subclass of `training.task.Task`.
        config: Its subclass of `training.config.TrainConfig`.
        weights: The stems of its weights files. By default there is one, named like the task.
        commands: Its subcommands of `captionface evaluate`.
        systems: For each `system` in its results, the label in tables and charts.
        analyzer: Its subclass of `tasks.base.TaskAnalyzer`, if `analyze` runs it.
        parts: By region of the face, the parts that `analyze` gives by default. If an earlier record lists a part too,
            this task gives it only when the user's folder holds its weights.
        parts_on_request: Those that it gives only when asked to.
    """

    name: str
    trainer: str
    config: str
    weights: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    systems: Mapping[str, str] = field(default_factory=dict)
    analyzer: str = ""
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    parts_on_request: tuple[str, ...] = ()


@cache
def tasks() -> dict[str, TaskRecord]:
    """Return every record by its name, in the order in which `analyze` lists their parts."""
    return {record.name: record for record in map(resolve_name, RECORDS)}


def weights_names() -> list[str]:
    """Return the stems of the weights files that a user's folder may replace, sorted."""
    return sorted(stem for task in tasks().values() for stem in task.weights or [task.name])


def system_names() -> dict[str, str]:
    """Return the label of each system that a benchmark may compare."""
    return {system: label for task in tasks().values() for system, label in task.systems.items()}


def default_parts(region: str) -> list[str]:
    """Return the parts that `analyze` estimates from a region of the face. An unknown region has none."""
    return list(dict.fromkeys(part for task in tasks().values() for part in task.parts.get(region, ())))
