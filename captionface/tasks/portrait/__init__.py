"""The appearance model: age, gender, attributes, expression and masks from one head-and-shoulders crop."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="portrait",
    trainer="captionface.tasks.portrait.train:PortraitTask",
    config="captionface.tasks.portrait.train:PortraitConfig",
    analyzer="captionface.tasks.portrait.analyzer:PortraitAnalyzer",
    parts={"face": ("age", "gender", "attributes", "expression", "mask")},
    parts_on_request=("race",),
)
