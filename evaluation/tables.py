"""python evaluation/tables.py: fill each `<!-- table: NAME -->` of the docs from the result files."""

import re
from collections.abc import Callable

import analysis_tables
import speed_tables
from cells import ROOT, Record, Rows, percent, read, span, tar, tar_with_interval

from captionface.reports.names import SYSTEMS
from captionface.runtime.files import sha256

PAGES = (ROOT / "README.md", ROOT / "docs/speed.md", *sorted(ROOT.glob("docs/*results.md")))

NAMES = SYSTEMS | {"linear": "Linear fusion, given caption", "control": "No-text control"}
NAMES |= {"covered": "Trained on more covered faces", "appearance": "The same, with `appearance`"}
NAMES |= {"periocular-age": "The same, with `periocular-age`"}


def shipped_weights() -> dict[str, str]:
    files = sorted(ROOT.glob("*face/weights/*"))
    return {file.stem: sha256(file)[:16] for file in files if file.suffix in (".safetensors", ".json")}


def gain(record: Record) -> str:
    return " to ".join(f"{100 * end:+.1f}" for end in record["gain"]).replace("-", "−") if any(record["gain"]) else "–"


def by_damage(records: list[Record], cell: Callable[[Record], str]) -> Rows:
    """A row for each system and a column for each damage."""
    cells = {(record["system"], record["damage"]): cell(record) for record in records}
    systems, damages = (dict.fromkeys(names) for names in zip(*cells, strict=True))
    return [["", *damages], *([NAMES[s], *(cells.get((s, d), "–") for d in damages)] for s in systems)]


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
    rows = {(r["system"], r["damage"]): r for r in read("celeba")}
    controls = {(r["system"], r["damage"]): r for r in read("controls")}
    table = [["", "Clean", "16 px", "16 px, FAR 1e-3", "16 px, FAR 1e-5", "16 px, gain over the control"]]
    for system in ("encoder", "branch", "linear", "control", "none", "given", "generated", "wrong"):
        clean, poor = ((controls | rows)[system, damage] for damage in ("clean", "16px"))
        paired = gain(controls[system, "16px"]) if (system, "16px") in controls else "–"
        table.append(
            [NAMES[system], tar_with_interval(clean), tar_with_interval(poor), tar(poor, 1e-3), tar(poor, 1e-5), paired]
        )
    return table


def harder() -> Rows:
    return by_damage(read("celeba-harder"), tar_with_interval)


def celeba_eer() -> Rows:
    records = [r for r in read("celeba", "celeba-harder") if r["system"] in ("encoder", "branch", "none", "given")]
    return by_damage(records, lambda record: percent(record["eer"], 2))


def unseen() -> Rows:
    return by_damage([r for r in read("celeba-unseen") if r["system"] not in ("given", "wrong")], tar_with_interval)


def whole_photos() -> Rows:
    records = read("whole-photos")
    missed = {record["damage"]: str(record["undetected"]) for record in records}
    return [*by_damage(records, tar_with_interval), ["Photos without a detected face", *missed.values()]]


def ablations() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("ablations"):
        name = "All losses" if r["system"] == "all" else f"Without `{r['system']}`"
        cells.setdefault(name, []).extend([tar(r, 1e-4), gain(r)])
    return [["", "Clean", "Change", "16 px", "Change"], *([name, *row] for name, row in cells.items())]


def groups() -> Rows:
    cells: dict[tuple[str, str], list[str]] = {}
    for r in read("groups"):
        accepts = span(*(100 * rate for rate in r["false_accepts"]))
        key = NAMES[r["system"]], f"{r['group']} ({r['people']} people)"
        cells.setdefault(key, []).extend([span(*r["false_rejects"]), accepts])
    header = [f"{damage}: {rate}" for damage in ("Clean", "16 px") for rate in ("rejects, %", "accepts in 10,000")]
    return [["", "Label", *header], *([*key, *row] for key, row in cells.items())]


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


def identification() -> Rows:
    rows = [["", "Probe", "Rank 1", "Rank 5", "TPIR at FPIR 1%", "At `search`'s thresholds: TPIR", "FPIR"]]
    for r in read("identification"):
        figures = [span(r[name], *r["intervals"][name]) for name in ("rank_1", "rank_5", "tpir")]
        shipped = [percent(r["at_threshold"][name]) if "at_threshold" in r else "–" for name in ("tpir", "fpir")]
        rows.append([NAMES[r["system"]], r["damage"], *figures, *shipped])
    return rows


def strangers() -> Rows:
    shares = {r["damage"]: r["fpir_by_size"] for r in read("identification") if "fpir_by_size" in r}
    header = ["Probe", *(f"{int(size):,} faces" for size in shares["clean"])]
    return [header, *([damage, *(percent(share, 2) for share in row.values())] for damage, row in shares.items())]


def crowd() -> Rows:
    (r,) = read("crowd")
    row = [
        str(r["grids"]),
        span(r["accuracy"], *r["interval"]),
        f"{r['faces_found']:.1f}",
        f"{r['median_seconds']:.2f}",
    ]
    return [["Grids", "Person found", "Faces detected in a grid", "Seconds a grid"], row]


def search_speed() -> Rows:
    records = read("search-speed")
    lines = {
        "Search": "{search}",
        "One face, ms": "{query_ms:.2f}",
        "The same, FAISS flat": "{flat_query_ms:.2f}",
        "200 faces at once, ms each": "{batch_ms:.2f}",
        "The same, FAISS flat ": "{flat_batch_ms:.2f}",
        "Recall at 10: people in the gallery / strangers": "{recall_enrolled:.3f} / {recall_strangers:.3f}",
        "One description / with a face, ms": "{text_ms:.0f} / {both_ms:.0f}",
        "Whole `search --image` process, ms": "{search_process_ms:.0f}",
        "Its peak memory, MB": "{search_process_megabytes:.0f}",
        "Whole `index add` process for one photo, ms": "{add_process_ms:.0f}",
        "Removing three photos, ms": "{remove_ms:,.0f}",
        "Embedded faces added a second": "{faces_added_a_second:,.0f}",
        "On disk, MB": "{megabytes_on_disk:.0f}",
    }
    rows = [[name.strip(), *(cell.format(**r) for r in records)] for name, cell in lines.items()]
    return [["Faces", *(f"{r['faces']:,}" for r in records)], *rows]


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


def lfw_packed() -> Rows:
    rows = [["", "From the photos", "From the .bin", "The same, with `--mirror`"]]
    records = read("lfw", "lfw-packed")
    for system in ("encoder", "none"):
        rows.append([SYSTEMS[system], *(percent(r["accuracy"], 2) for r in records if r["system"] == system)])
    return rows


def face2text() -> Rows:
    return by_damage(read("face2text"), tar_with_interval)


def auxiliary() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("auxiliary"):
        cells.setdefault(NAMES[r["system"]], []).extend([tar(r, 1e-4), gain(r)])
    return [["", "Clean", "Change", "16 px", "Change", "Covered", "Change"], *([k, *row] for k, row in cells.items())]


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


VERIFICATION = (headline, lfw, celeba, harder, celeba_eer, unseen, whole_photos, ablations, groups, false_accepts)
TEXT = (captions, caption_headline, attributes, extraction)
RESEARCH = (lfw_packed, face2text, auxiliary, cub, training_speed, *analysis_tables.TABLES, *speed_tables.TABLES)
TABLES = {f.__name__: f for f in (*VERIFICATION, *TEXT, *RESEARCH, identification, strangers, crowd, search_speed)}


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
