"""A network for expression alone, on faces or on a table's vectors. It teaches the appearance model."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="expression",
    trainer="captionface.tasks.expression.train:ExpressionTask",
    config="captionface.tasks.expression.train:ExpressionConfig",
    commands=("captionface.tasks.expression.command:expression",),
    systems={
        "majority": "The commoner value",
        "expression": "Estimated expression",
        "svc": "SVC on the features",
        "head": "Small network on the features",
    },
    analyzer="captionface.tasks.expression.predictor:ExpressionAnalyzer",
    parts={"face": ("expression",)},
)
