"""GPTFace's captions against references, against CelebA's labels, and against `analyze`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from captionface import CaptionFace
from captionface.datasets.celeba import read_celeba
from captionface.datasets.fairface import read_fairface
from captionface.faces.finder import InputOptions, crops_of
from evaluation.catalogue import ENCODER, benchmark, evaluate, summary, table
from evaluation.cells import NAMES, Record, Rows, one_of, percent
from evaluation.result_files import read
from gptface.composing import compositions
from gptface.findings import findings_of

WEIGHTS = (*ENCODER, "portrait", "gptface")
SAMPLE = 1000  # photos each of LFW and of FairFace
PARTS = ("age", "gender", "attributes", "expression", "mask")
SOURCES = {"celeba": "CelebA", "lfw": "LFW", "fairface": "FairFace"}

evaluate(__name__, "captions", "captions CELEBA", WEIGHTS, minutes=3)
evaluate(__name__, "captions-face2text", "captions CELEBA --style plain --damage clean", WEIGHTS, minutes=0.7)


@benchmark("captions-plain", WEIGHTS, minutes=3)
def measure_plain(celeba: Path, lfw: Path, fairface: Path) -> Iterator[Record]:
    from gptface.metrics import attribute_metrics  # NLTK is slow to import

    def sample(paths: Sequence[Path]) -> list[Path]:
        return [paths[row] for row in np.sort(np.random.default_rng(0).permutation(len(paths))[:SAMPLE])]

    model, labels = CaptionFace(), {p.path: p.attributes for p in read_celeba(celeba)["test"] if p.captions}
    record, captions = _plain_record(model, list(labels))
    stated = attribute_metrics(list(captions.values()), np.stack([labels[Path(image)] for image in captions]))
    yield {"source": "celeba"} | record | stated
    yield {"source": "lfw"} | _plain_record(model, sample(sorted(lfw.rglob("*.jpg"))))[0]
    yield {"source": "fairface"} | _plain_record(model, sample([p.path for p in read_fairface(fairface)["test"]]))[0]


def _plain_record(model: CaptionFace, paths: Sequence[Path]) -> tuple[Record, dict[str, str]]:
    """The metrics that need no labels, and each photo's caption."""
    from gptface.metrics import contradictions, words

    captions, contradicted, outside, findings = {}, [], [], []
    options = model.analyzer.with_crops(InputOptions(on_error=lambda error: None), PARTS, "face")
    for faces in model.finder.batches(paths, options):
        features = model.encoder.encode(crops_of(faces))
        estimates = model.estimates(faces, features)
        texts = model.captioner.describe(features, estimates=estimates)
        analyses = model.analyzer.of(faces, PARTS, "face", features, estimates)
        for text, analysis, found in zip(texts, analyses, findings_of(estimates), strict=True):
            captions[analysis.image] = text
            contradicted.append(contradictions(text, analysis))
            outside += [] if text in compositions(found) else [text]
            findings.append(tuple(found.items()))
    record = {
        "photos": len(paths),
        "undetected": len(paths) - len(captions),
        "contradict": float(np.mean(list(map(bool, contradicted)))),
        "contradicted": dict(Counter(name for names in contradicted for name in names)),
        "empty": sum(not text for text in captions.values()),
        "outside_grammar": outside,
        "distinct": len(set(captions.values())) / len(captions),
        "distinct_findings": len(set(findings)) / len(findings),
        "findings_per_caption": float(np.mean(list(map(len, findings)))),
        "words_per_caption": float(np.mean([len(words(text)) for text in captions.values()])),
        "gender_unsaid": float(np.mean(["gender" not in dict(found) for found in findings])),
    }
    return record, captions


@summary("results", rank=60)
def captions_summary() -> Rows:
    own, constant = (one_of(read("captions"), system=system, damage="clean") for system in ("gptface", "constant"))
    plain = one_of(read("captions-plain"), source="celeba")
    baselines = {key: f"{percent(constant[key])} (one constant caption)" for key in ("attribute_precision", "bleu4")}
    return [
        [
            "[Captions](#captions): statements that the labels confirm",
            percent(plain["attribute_precision"]),
            baselines["attribute_precision"],
        ],
        ["BLEU-4 with `--style celeba`", percent(own["bleu4"]), baselines["bleu4"]],
    ]


@table
def plain_captions() -> Rows:
    records = read("captions-plain")
    cells = {
        "Faces": lambda r: f"{r['photos'] - r['undetected']:,}",
        "Contradict `analyze`": lambda r: percent(r["contradict"], 2),
        "Empty (count)": lambda r: str(r["empty"]),
        "Not a composed wording of the face's findings (count)": lambda r: str(len(r["outside_grammar"])),
        "Distinct captions": lambda r: percent(r["distinct"]),
        "Distinct sets of findings": lambda r: percent(r["distinct_findings"]),
        "Name no gender": lambda r: percent(r["gender_unsaid"]),
        "Findings a caption": lambda r: f"{r['findings_per_caption']:.1f}",
        "Words a caption": lambda r: f"{r['words_per_caption']:.1f}",
    }
    return [
        ["", *(SOURCES[r["source"]] for r in records)],
        *([name, *map(cell, records)] for name, cell in cells.items()),
    ]


@table
def captions() -> Rows:
    records = [one_of(read("captions-plain"), source="celeba"), *read("captions")]
    names = {
        "attribute_precision": "Attribute precision",
        "attribute_precision_beyond_gender": "The same without gender",
    }
    names |= {"attribute_recall": "Attribute recall", "glasses_recall": "Glasses named", "hat_recall": "Hats named"}
    names |= {"bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L", "faulty": "Repeats or contradicts itself"}
    styled = (f"`celeba`, {r['damage']}" if r["system"] == "gptface" else NAMES[r["system"]] for r in records[1:])
    return [
        ["", "`plain`, clean", *styled],
        ["Attributes a caption", *(f"{r['attributes_per_caption']:.1f}" for r in records)],
        *([name, *(percent(r.get(key)) for r in records)] for key, name in names.items()),
    ]


@table
def captions_face2text() -> Rows:
    return _overlap(read("captions-face2text"))


@table
def caption_headline() -> Rows:
    return _overlap([record for record in read("captions") if record["damage"] == "clean"])


def _overlap(records: Sequence[Record]) -> Rows:
    names = {"bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L", "attribute_precision": "Attribute precision"}
    return [["", *names.values()], *([NAMES[r["system"]], *(percent(r[key]) for key in names)] for r in records)]
