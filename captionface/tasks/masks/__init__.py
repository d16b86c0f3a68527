"""Face masks: whether one is worn, its type and its box."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="masks",
    trainer="captionface.tasks.masks.train:MaskTask",
    config="captionface.tasks.masks.train:MaskConfig",
    commands=("captionface.tasks.masks.command:masks",),
    systems={"masks": "Mask network"},
    analyzer="captionface.tasks.masks.predictor:MaskAnalyzer",
    parts={"face": ("mask",)},
)
