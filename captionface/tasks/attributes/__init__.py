"""The benchmark of CelebA's 40 attributes, and the committee of heads that is one stream of the appearance model."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="attributes",
    trainer="captionface.tasks.attributes.train:AttributeTask",
    config="captionface.tasks.attributes.train:AttributeConfig",
    commands=("captionface.tasks.attributes.command:attributes",),
    systems={"majority": "The commoner value", "labels": "The true labels", "estimator": "Estimates"},
)
