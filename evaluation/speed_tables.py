"""The tables of docs/speed.md."""

from collections.abc import Callable, Iterable

from cells import Record, Rows, percent, tar
from result_files import read, read_beside


def against_peer(records: Iterable[Record]) -> Rows:
    rows = [["Work", "Through", "We, s", "Peer, s", "Times faster"]]
    for r in records:
        against = [f"{r['peer']:.2f}", f"{r['peer'] / r['ours']:.1f}"] if "peer" in r else ["–", "–"]
        rows.append([r["work"], r["through"], f"{r['ours']:.2f}", *against])
    return rows


def embed_speed() -> Rows:
    return against_peer(read("embed-speed"))


def peers() -> Rows:
    return against_peer(r for r in read("speed") if not r["work"].startswith("Embed"))


def peer_faces() -> Rows:
    records = (r for r in read("speed") if "peer_scale" in r and r["through"] == "CLI")
    rows = [[r["work"], str(r["faces"]), str(r["peer_faces"]), f"1/{1 / r['peer_scale']:.0f}"] for r in records]
    return [["Work", "Faces that we find", "Of those, the peer", "Its scale"], *rows]


def eight_bits() -> Rows:
    """A figure of the default path is shown only if it is from the same release as PyTorch's."""
    columns: dict[str, tuple[str, str, str, Callable[[Record], str]]] = {
        "LFW accuracy": ("lfw", "none", "clean", lambda r: percent(r["accuracy"], 2)),
        "TAR at 1e-4, 16 px probe": ("celeba", "none", "16px", lambda r: tar(r, 1e-4)),
        "BLEU-4": ("captions", "gptface", "clean", lambda r: percent(r["bleu4"])),
    }
    rows = [["The default"], ["PyTorch, fp32"]]
    for result, system, damage, cell in columns.values():
        exact = f"{result}-pytorch"
        for row, records in zip(rows, (read_beside(exact, result, f"{result}-generated"), read(exact)), strict=True):
            row.append(next((cell(r) for r in records if (r["system"], r["damage"]) == (system, damage)), "–"))
    return [["", *columns], *rows]


def commands() -> Rows:
    cells = {
        (r["command"], r["input"]): f"{r['seconds']:.1f} s, {r['megabytes']:,.0f} MB" for r in read("commands-speed")
    }
    names, inputs = (dict.fromkeys(keys) for keys in zip(*cells, strict=True))
    return [["", *inputs], *([name, *(cells.get((name, i), "–") for i in inputs)] for name in names)]


def small_faces() -> Rows:
    records = read("small-faces")
    return [
        ["Photo", *records[0]["found"]],
        *([r["photo"], *(percent(v, 0) for v in r["found"].values())] for r in records),
    ]


TABLES = (embed_speed, peers, peer_faces, small_faces, eight_bits, commands)
