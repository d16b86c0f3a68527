"""Expression on FER2013. The table adds the baselines that a study cross-validates."""

from evaluation.catalogue import DETECTOR, evaluate, summary, table
from evaluation.cells import Rows, one_of, percent, span
from evaluation.result_files import read

evaluate(__name__, "expression", "expression FER2013", (*DETECTOR, "expression"), minutes=0.7)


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
    names = {"majority": "Always negative", "expression": "CNN on the grey face (shipped)"}
    for r in read("expression"):
        accuracy = span(r["accuracy"], *r["interval"])
        rows.append([names[r["system"]], f"{r['samples']:,} test photos", f"{r['weighted_f1']:.3f}", accuracy])
    return [["", "Scored on", "Weighted F1", "Accuracy"], *rows]
