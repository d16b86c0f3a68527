"""GPTFace's captions against CelebA's reference captions."""

from evaluation.catalogue import ENCODER, evaluate, summary, table
from evaluation.cells import NAMES, Rows, one_of, percent
from evaluation.result_files import read

evaluate(__name__, "captions", "captions CELEBA", (*ENCODER, "gptface"), minutes=5)


@summary("results", rank=60)
def captions_summary() -> Rows:
    own, constant = (one_of(read("captions"), system=system, damage="clean") for system in ("gptface", "constant"))
    names = {
        "bleu4": "[Captions](#captions): BLEU-4",
        "attribute_precision": "Their statements that the labels confirm",
    }
    return [
        [name, percent(own[key]), f"{percent(constant[key])} (one constant caption)"] for key, name in names.items()
    ]


@table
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


@table
def caption_headline() -> Rows:
    return [list(column) for column in zip(*(row[:3] for row in captions()[:5]), strict=True)]
