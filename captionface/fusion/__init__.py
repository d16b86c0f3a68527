"""CaptionFace: alignment, adaptation, fusion, their losses, and the match thresholds."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="captionface",
    trainer="captionface.fusion.train:CaptionFaceTask",
    config="captionface.fusion.train:CaptionFaceConfig",
    systems={
        "unnormalised": "CaptionFace, unnormalised",
        "none": "CaptionFace, no caption",
        "given": "CaptionFace, given caption",
        "wrong": "CaptionFace, wrong caption",
        "generated": "CaptionFace, generated caption",
    },
)
