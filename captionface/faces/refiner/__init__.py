"""The detector's second stage, which judges each candidate."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="refiner",
    trainer="captionface.faces.refiner.train:RefinerTask",
    config="captionface.faces.refiner.train:RefinerConfig",
)
