"""The detector's first stage, which proposes faces."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="detector",
    trainer="captionface.faces.detector.train:DetectorTask",
    config="captionface.faces.detector.train:DetectorConfig",
    commands=("captionface.faces.detector.command:wider",),
)
