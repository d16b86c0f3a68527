"""Keypoints on LFPW. The table adds the networks that a study trains on IMM."""

from evaluation.catalogue import DETECTOR, evaluate, summary, table
from evaluation.cells import Rows, percent, span
from evaluation.result_files import read

evaluate(__name__, "keypoints", "keypoints LFPW", (*DETECTOR, "keypoints"), minutes=0.7)


@summary("analysis", rank=30)
def keypoints_summary() -> Rows:
    mean, own = (percent(r["error"]) for r in read("keypoints"))
    return [["[68 keypoints](#keypoints): error, in percent of the eyes' distance", own, f"{mean} (the mean shape)"]]


@table
def keypoints() -> Rows:
    names = {
        "ibug": "68 points, LFPW, ResNet18 (shipped)",
        "imm": "58 points, IMM, deeper CNN",
        "nose": "Nose tip, IMM, small CNN",
    }
    rows, records = (
        [["", "Faces", "Undetected", "Mean shape's error", "Error", "Failures"]],
        read("keypoints") + read("keypoints-imm"),
    )
    for mean, r in zip(records[::2], records[1::2], strict=True):
        errors = (span(own["error"], *own["interval"], digits=2) for own in (mean, r))
        rows.append(
            [names[r.get("scheme", "ibug")], str(r["faces"]), str(r["undetected"]), *errors, percent(r["failures"])]
        )
    return rows
