"""Print a benchmark's records: as JSON Lines, or as a table for people."""

from collections.abc import Callable, Iterable
from typing import Any

from captionface import commands as shared
from captionface.console import messages

Record = dict[str, Any]

SYSTEMS = {
    "encoder": "Frozen encoder",
    "branch": "Encoder and branch",
    "none": "CaptionFace, no caption",
    "given": "CaptionFace, given caption",
    "wrong": "CaptionFace, wrong caption",
    "generated": "CaptionFace, generated caption",
    "constant": "Constant caption",
    "gptface": "GPTFace",
    "majority": "The commoner value",
    "labels": "The true labels",
    "estimator": "Attribute estimator",
    "mean-shape": "The mean shape",
    "keypoints": "Keypoint network",
    "masks": "Mask network",
    "expression": "Expression network",
    "svc": "SVC on the features",
    "head": "Small network on the features",
    "input": "The input",
    "deblur": "Deblurring network",
}


def show(records: Iterable[Record], cells: Callable[[Record], dict[str, str]], as_json: bool) -> None:
    rows, undetected = [], 0
    for record in records:
        if as_json:
            shared.print_json(record)
        probe = {"Probe": record["damage"]} if "damage" in record else {}
        rows.append({"System": SYSTEMS[record["system"]], **probe, **cells(record)})
        undetected = record.get("undetected", 0)
    if not as_json:
        shared.print_table(list(rows[0]), [list(row.values()) for row in rows])
        if any("*" in cell for row in rows for cell in row.values()):
            print("* unsupported: fewer than ten impostors lie above the threshold")
    if undetected:
        messages.print(f"note: no face was found in {undetected} photos; each counts as an error")


def verification_cells(record: Record) -> dict[str, str]:
    cells = {"Accuracy": f"{100 * record['accuracy']:.2f}"} if "accuracy" in record else {}
    for point in record["tar_at_far"]:
        cells[f"TAR@{point['far']:.0e}".replace("-0", "-")] = (
            f"{100 * point['tar']:.2f}{'' if point['supported'] else '*'}"
        )
    return cells | {"EER": f"{100 * record['eer']:.2f}", "AUC": f"{100 * record['auc']:.2f}"}


def attribute_cells(record: Record) -> dict[str, str]:
    recalls = {f"Recall@{rank}": f"{100 * record['captions'][f'recall_at_{rank}']:.1f}" for rank in (1, 5, 10)}
    return {"Accuracy": f"{100 * record['accuracy']:.2f}", **recalls}


def percent_cells(**columns: str) -> Callable[[Record], dict[str, str]]:
    return lambda record: {column: f"{100 * record[key]:.1f}" for column, key in columns.items()}


def show_traits(record: Record) -> None:
    shares = {
        "Accuracy": "accuracy",
        "Weighted F1": "weighted_f1",
        "By vote": "by_vote",
        "Within one": "within_one_bucket",
    }
    rows = []
    for trait in (trait for trait in ("age", "gender", "race") if trait in record):
        own = record[trait]
        cells = (f"{100 * own[key]:.1f}" if key in own else "" for key in shares.values())
        rows.append([trait, f"{own['mae']:.2f}" if "mae" in own else "", *cells])
    shared.print_table(["Trait", "MAE", *shares], rows)


identification_cells = percent_cells(**{"Rank-1": "rank_1", "Rank-5": "rank_5", "TPIR@1%": "tpir"})
caption_cells = percent_cells(
    **{"BLEU-4": "bleu4", "METEOR": "meteor", "ROUGE-L": "rouge_l"},
    **{"Precision": "attribute_precision", "Recall": "attribute_recall", "Distinct": "distinct"},
)
