"""The 40 attributes, and the search for a face by its caption."""

from evaluation.catalogue import ENCODER, evaluate, summary, table
from evaluation.cells import NAMES, Rows, one_of, percent, span
from evaluation.result_files import read

evaluate(__name__, "attributes", "attributes CELEBA", (*ENCODER, "portrait"), minutes=0.7)


@summary("results", rank=65)
def attributes_summary() -> Rows:
    commoner, *_ = records = read("attributes")
    own = one_of(records, system="estimator", damage="clean")
    accuracy = [percent(own["accuracy"]), f"{percent(commoner['accuracy'])} (the commoner value)"]
    return [["[40 attributes](#attributes-and-text-to-face): accuracy", *accuracy]]


@table
def attributes() -> Rows:
    rows = [["", "Accuracy", "Recall at 1", "at 5", "at 10", "Face2Text, at 10"]]
    for r in read("attributes"):
        at_10 = [span(r[texts]["recall_at_10"], *r[texts]["interval_at_10"]) for texts in ("captions", "descriptions")]
        early = [percent(r["captions"][f"recall_at_{rank}"]) for rank in (1, 5)]
        rows.append(
            [
                f"{NAMES[r['system']]}, {r['damage']}",
                span(r["accuracy"], *r["accuracy_interval"], digits=2),
                *early,
                *at_10,
            ]
        )
    return rows
