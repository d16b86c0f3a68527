"""The detector's recall and precision on a part of WIDER FACE."""

from evaluation.catalogue import DETECTOR, evaluate, summary, table
from evaluation.cells import Rows, percent, span
from evaluation.result_files import read

evaluate(__name__, "wider", "wider WIDER", DETECTOR, minutes=0.7)


@summary("results", rank=45)
def wider_summary() -> Rows:
    (r,) = read("wider")
    return [
        [
            "[Detection](#detection): recall / precision on WIDER FACE, part",
            f"{percent(r['recall'])} / {percent(r['precision'])}",
            "–",
        ]
    ]


@table
def wider() -> Rows:
    (r,) = read("wider")
    return [
        ["", "Faces or detections", "Percent"],
        ["Recall, at least 20 px high", f"{r['faces']:,}", span(r["recall"], *r["recall_interval"])],
        ["Precision", f"{r['detections']:,}", span(r["precision"], *r["precision_interval"])],
        *([f"Recall, {name} px", f"{own['faces']:,}", percent(own["recall"])] for name, own in r["by_height"].items()),
    ]
