"""Expression on FER2013. The table adds the baselines that a study cross-validates."""

from collections.abc import Iterator
from pathlib import Path

from captionface.runtime.trained import SHIPPED
from captionface.tasks.expression.predictor import ExpressionReader
from evaluation.catalogue import DETECTOR, ENCODER, benchmark, evaluate, summary, table
from evaluation.cells import Record, Rows, one_of, percent, span
from evaluation.result_files import read

evaluate(__name__, "expression", "expression FER2013", (*ENCODER, "portrait"), minutes=2)


@benchmark("expression-teacher", (*DETECTOR, "expression"), minutes=0.7)
def measure_teacher(fer2013: Path) -> Iterator[Record]:
    from captionface.tasks.expression.evaluate import evaluate_expression

    yield evaluate_expression(ExpressionReader(SHIPPED / "expression.safetensors"), fer2013)[-1].record


@summary("analysis", rank=40)
def expression_summary() -> Rows:
    own, majority = (percent(one_of(read("expression"), system=s)["accuracy"]) for s in ("expression", "majority"))
    return [["[Expression](#expression), in three classes: accuracy", own, f"{majority} (always negative)"]]


@table
def expression() -> Rows:
    names = {"svc": "SVC on SFace's features", "head": "Small network on SFace's features"}
    rows = [
        [names[r["system"]], "Cross-validation", f"{r['weighted_f1']:.3f} ± {r['spread']:.3f}", "–"]
        for r in read("expression-folds")
    ]
    tested = ("Always negative", "The appearance model (`analyze`)", "Its teacher, a CNN on the grey face")
    for name, r in zip(tested, read("expression") + read("expression-teacher"), strict=True):
        accuracy = span(r["accuracy"], *r["interval"])
        rows.append([name, f"{r['samples']:,} test photos", f"{r['weighted_f1']:.3f}", accuracy])
    return [["", "Scored on", "Weighted F1", "Accuracy"], *rows]
