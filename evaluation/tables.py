"""python evaluation/tables.py: fill each `<!-- table: NAME -->` of the docs from the result files."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from captionface.cli.evaluate import SYSTEMS
from captionface.runtime.files import sha256

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "evaluation" / "results"
PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md")

Record = dict[str, Any]
Rows = list[list[str]]


def shipped_weights() -> dict[str, str]:
    files = sorted(ROOT.glob("*face/weights/*"))
    return {file.name: sha256(file)[:16] for file in files if file.suffix in (".safetensors", ".json")}


def read(*names: str) -> list[Record]:
    lines = (line for name in names for line in (RESULTS / f"{name}.jsonl").read_text("utf-8").splitlines()[1:])
    return list(map(json.loads, lines))


def percent(value: float, digits: int = 1) -> str:
    return f"{100 * value:.{digits}f}"


def tar(record: Record, far: float, digits: int = 1) -> str:
    (point,) = (point for point in record["tar_at_far"] if point["far"] == far)
    return percent(point["tar"], digits) + ("" if point["supported"] else " †")


def by_damage(records: list[Record], cell: Callable[[Record], str]) -> Rows:
    """A row for each system and a column for each damage."""
    cells = {(record["system"], record["damage"]): cell(record) for record in records}
    systems, damages = (dict.fromkeys(names) for names in zip(*cells, strict=True))
    return [["", *damages], *([SYSTEMS[s], *(cells.get((s, d), "–") for d in damages)] for s in systems)]


def headline() -> Rows:
    lfw, poor = {r["system"]: r for r in read("lfw")}, {(r["system"], r["damage"]): r for r in read("celeba")}
    return [
        ["", "LFW accuracy", "CelebA, TAR at FAR 1e-4", "The same, 16 px probe"],
        *(
            [SYSTEMS[s], percent(lfw[s]["accuracy"], 2) if s in lfw else "–"]
            + [tar(poor[s, damage], 1e-4) for damage in ("clean", "16px")]
            for s in ("encoder", "none", "given", "generated")
        ),
    ]


def lfw() -> Rows:
    rows = [["", "Probe", "Accuracy", "TAR at 1e-2", "TAR at 1e-3", "EER", "AUC"]]
    for r in read("lfw", "lfw-16px"):
        accuracy = f"{percent(r['accuracy'], 2)} ± {percent(r['accuracy_std'], 2)}"
        figures = [accuracy, tar(r, 1e-2, 2), tar(r, 1e-3, 2), percent(r["eer"], 2), percent(r["auc"], 2)]
        rows.append([SYSTEMS[r["system"]], r["damage"], *figures])
    return rows


def celeba() -> Rows:
    def cell(record: Record) -> str:
        return f"{tar(record, 1e-4)} ({'–'.join(map(percent, record['interval_at_1e-4']))})"

    return by_damage(read("celeba", "celeba-harder"), cell)


def celeba_eer() -> Rows:
    return by_damage(read("celeba", "celeba-harder"), lambda record: percent(record["eer"], 2))


def false_accepts() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("false-accepts"):
        cells.setdefault(f"{r['first']} against {r['second']}", []).append(
            " / ".join(f"{rate / float(far):.2f}" for far, rate in r["far"].items())
        )
    return [["", "No caption", "One caption", "Two captions", "The same caption"], *([k, *v] for k, v in cells.items())]


def captions() -> Rows:
    records = read("captions")
    names = {"bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L", "attribute_precision": "Attribute precision"}
    names |= {"attribute_precision_beyond_gender": "The same without gender", "attribute_recall": "Attribute recall"}
    names |= {"distinct": "Distinct captions", "faulty": "Repeats or contradicts itself"}
    return [
        ["", *(f"{SYSTEMS[r['system']]}, {r['damage']}" for r in records)],
        *([name, *(percent(r[key]) for r in records)] for key, name in names.items()),
        ["Attributes a caption", *(f"{r['attributes_per_caption']:.1f}" for r in records)],
    ]


def caption_headline() -> Rows:
    return [list(column) for column in zip(*(row[:3] for row in captions()[:5]), strict=True)]


def extraction() -> Rows:
    return [
        ["", "Texts", "Precision", "Attributes a text"],
        *(
            [r["source"], f"{r['texts']:,}", percent(r["precision"]), f"{r['attributes_per_text']:.1f}"]
            for r in read("extraction")
        ),
    ]


TABLES = {
    f.__name__: f for f in (headline, lfw, celeba, celeba_eer, false_accepts, captions, caption_headline, extraction)
}


def filled(page: str) -> str:
    def table(marker: re.Match[str]) -> str:
        header, *rows = TABLES[marker[2]]()
        return marker[1] + "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))

    return re.sub(r"(<!-- table: (\w+) -->\n)(\|.*\n)*", table, page)


def write_tables() -> None:
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    write_tables()
