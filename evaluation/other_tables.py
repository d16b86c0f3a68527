"""The tables of captions, attributes, packed pairs, birds and training."""

from cells import NAMES, Rows, percent, span
from result_files import read, read_beside


def captions() -> Rows:
    records = read("captions")
    names = {"bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L", "attribute_precision": "Attribute precision"}
    names |= {"attribute_precision_beyond_gender": "The same without gender", "attribute_recall": "Attribute recall"}
    names |= {"distinct": "Distinct captions", "faulty": "Repeats or contradicts itself"}
    return [
        ["", *(f"{NAMES[r['system']]}, {r['damage']}" for r in records)],
        *([name, *(percent(r[key]) for r in records)] for key, name in names.items()),
        ["Attributes a caption", *(f"{r['attributes_per_caption']:.1f}" for r in records)],
    ]


def caption_headline() -> Rows:
    return [list(column) for column in zip(*(row[:3] for row in captions()[:5]), strict=True)]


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


def extraction() -> Rows:
    return [
        ["", "Texts", "Precision", "Attributes a text"],
        *(
            [r["source"], f"{r['texts']:,}", percent(r["precision"]), f"{r['attributes_per_text']:.1f}"]
            for r in read("extraction")
        ),
    ]


def lfw_packed() -> Rows:
    rows = [["", "From the photos", "From the .bin", "The same, with `--mirror`"]]
    photos = {r["system"]: r["accuracy"] for r in read_beside("lfw-packed", "lfw", "lfw-generated")}
    for system in ("encoder", "none"):
        packed = [r["accuracy"] for r in read("lfw-packed") if r["system"] == system]
        rows.append([NAMES[system], *(percent(accuracy, 2) for accuracy in (photos.get(system), *packed))])
    return rows


def cub() -> Rows:
    records = {r["system"]: r for r in read("cub")}
    names = {
        "encoder": "ResNet18 alone, frozen",
        "control": "No-text control",
        "none": "CaptionFace",
        "given": "CaptionFace",
    }
    return [
        ["", "Captions in training", "Captions at test time", "Rank 1"],
        *(
            [
                name,
                "yes" if s in ("none", "given") else "no",
                "yes" if s == "given" else "no",
                span(records[s]["rank_1"], *records[s]["interval"]),
            ]
            for s, name in names.items()
        ),
    ]


def training_speed() -> Rows:
    rows = [["", "Seconds", "Memory, MB"]]
    for r in read("training-speed"):
        how = "cached features" if r.get("cached") else "the encoder run each time"
        name = (
            f"A step on {r['photos']:,} photos, {how}"
            if r["what"] == "step"
            else f"All figures of {r['pairs']:,} pairs"
        )
        rows.append([name, f"{r['seconds']:.2f}", f"{r['megabytes']:,.0f}"])
    return rows


TABLES = (captions, caption_headline, attributes, extraction, lfw_packed, cub, training_speed)
