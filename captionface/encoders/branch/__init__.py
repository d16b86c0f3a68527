"""The degraded-face branch of our encoder."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="branch",
    trainer="captionface.encoders.branch.train:BranchTask",
    config="captionface.encoders.branch.train:BranchConfig",
    systems={"encoder": "Published encoder", "branch": "Our encoder", "calibrated": "Encoder, calibrated"},
)
