"""Apparent age, gender and race."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="appearance",
    trainer="captionface.tasks.appearance.train:AppearanceTask",
    config="captionface.tasks.appearance.train:AppearanceConfig",
    weights=("appearance", "periocular-age", "periocular-gender"),
    commands=("captionface.tasks.appearance.command:appearance",),
    analyzer="captionface.tasks.appearance.predictor:AppearanceAnalyzer",
    parts={"face": ("age", "gender"), "periocular": ("age", "gender")},
    parts_on_request=("race",),
)
