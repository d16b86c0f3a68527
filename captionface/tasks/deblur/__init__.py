"""Deblurring."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="deblur",
    trainer="captionface.tasks.deblur.train:DeblurTask",
    config="captionface.tasks.deblur.train:DeblurConfig",
    commands=("captionface.tasks.deblur.command:deblur",),
    systems={"input": "The input", "deblur": "Deblurring network"},
)
