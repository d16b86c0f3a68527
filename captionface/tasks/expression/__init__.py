"""Facial expression."""

from captionface.registry import TaskRecord

TASK = TaskRecord(
    name="expression",
    trainer="captionface.tasks.expression.train:ExpressionTask",
    config="captionface.tasks.expression.train:ExpressionConfig",
    commands=("captionface.tasks.expression.command:expression",),
    systems={
        "majority": "The commoner value",
        "expression": "Expression network",
        "svc": "SVC on the features",
        "head": "Small network on the features",
    },
    analyzer="captionface.tasks.expression.predictor:ExpressionAnalyzer",
    parts={"face": ("expression",)},
)
