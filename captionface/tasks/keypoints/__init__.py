"""Facial keypoints."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="keypoints",
    trainer="captionface.tasks.keypoints.train:KeypointTask",
    config="captionface.tasks.keypoints.train:KeypointConfig",
    commands=("captionface.tasks.keypoints.command:keypoints",),
    systems={"mean-shape": "The mean shape", "keypoints": "Keypoint network"},
    analyzer="captionface.tasks.keypoints.predictor:KeypointAnalyzer",
    parts={"face": ("keypoints",)},
)
