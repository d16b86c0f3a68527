"""CelebA's 40 attributes."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="attributes",
    trainer="captionface.tasks.attributes.train:AttributeTask",
    config="captionface.tasks.attributes.train:AttributeConfig",
    commands=("captionface.tasks.attributes.command:attributes",),
    systems={"majority": "The commoner value", "labels": "The true labels", "estimator": "Attribute estimator"},
    analyzer="captionface.tasks.attributes.predictor:AttributeAnalyzer",
    parts={"face": ("attributes",)},
)
