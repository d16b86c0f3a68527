"""The tables of verification on CelebA's test photos."""

from collections.abc import Callable

from cells import NAMES, Record, Rows, gain, percent, span, tar, tar_with_interval
from result_files import read


def by_damage(records: list[Record], cell: Callable[[Record], str]) -> Rows:
    """A row for each system and a column for each damage."""
    cells = {(record["system"], record["damage"]): cell(record) for record in records}
    systems, damages = (dict.fromkeys(names) for names in zip(*cells, strict=True))
    return [["", *damages], *([NAMES[s], *(cells.get((s, d), "–") for d in damages)] for s in systems)]


def without_captions(result: str) -> list[Record]:
    return [record for record in read(result) if record["system"] not in ("given", "wrong")]


def celeba() -> Rows:
    records = {(r["system"], r["damage"]): r for r in read("celeba")}
    rows = [["", "Clean", "Gain", "EER", "16 px", "Gain", "EER", "16 px, FAR 1e-3", "16 px, FAR 1e-5"]]
    for system in dict.fromkeys(system for system, _ in records):
        clean, poor = records[system, "clean"], records[system, "16px"]
        cells = (cell for r in (clean, poor) for cell in (tar_with_interval(r), gain(r), percent(r["eer"], 2)))
        rows.append([NAMES[system], *cells, tar(poor, 1e-3), tar(poor, 1e-5)])
    return rows


def celeba_generated() -> Rows:
    return by_damage([r for r in read("celeba-generated") if r["system"] in ("none", "generated")], tar_with_interval)


def controls() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("controls"):
        cells.setdefault(NAMES[r["system"]], []).extend([tar_with_interval(r), gain(r)])
    return [["", "Clean", "Change", "16 px", "Change"], *([name, *row] for name, row in cells.items())]


def harder() -> Rows:
    return by_damage(without_captions("celeba-harder"), tar_with_interval)


def harder_eer() -> Rows:
    return by_damage(without_captions("celeba-harder"), lambda record: percent(record["eer"], 2))


def unseen() -> Rows:
    records = without_captions("celeba-unseen")
    gains = [gain(r) for r in records if r["system"] == "none" and "gain" in r]
    return by_damage(records, tar_with_interval) + [["CaptionFace's gain", *gains]] * bool(gains)


def whole_photos() -> Rows:
    records = read("whole-photos")
    missed = {record["damage"]: str(record["undetected"]) for record in records}
    return [*by_damage(records, tar_with_interval), ["Photos without a detected face", *missed.values()]]


def face2text() -> Rows:
    return by_damage(read("face2text"), tar_with_interval)


def auxiliary() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("auxiliary"):
        cells.setdefault(NAMES[r["system"]], []).extend([tar(r, 1e-4), gain(r)])
    return [["", "Clean", "Change", "16 px", "Change", "Covered", "Change"], *([k, *row] for k, row in cells.items())]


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


def false_accepts() -> Rows:
    cells: dict[str, list[str]] = {}
    for r in read("false-accepts"):
        cells.setdefault(f"{r['first']} against {r['second']}", []).append(
            " / ".join(f"{rate / float(far):.2f}" for far, rate in r["far"].items())
        )
    return [["", "No caption", "One caption", "Two captions", "The same caption"], *([k, *v] for k, v in cells.items())]


DAMAGE = (harder, harder_eer, unseen, whole_photos)
TABLES = (celeba, celeba_generated, controls, *DAMAGE, face2text, auxiliary, ablations, groups, false_accepts)
