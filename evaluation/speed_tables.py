"""The tables of docs/speed.md."""

from cells import Rows, percent, read, tar


def peers() -> Rows:
    rows = [["Work", "Through", "We, s", "Peer, s", "Times faster"]]
    for r in read("speed"):
        against = [f"{r['peer']:.2f}", f"{r['peer'] / r['ours']:.1f}"] if "peer" in r else ["–", "–"]
        rows.append([r["work"], r["through"], f"{r['ours']:.2f}", *against])
    return rows


def peer_faces() -> Rows:
    records = (r for r in read("speed") if "peer_scale" in r and r["through"] == "CLI")
    rows = [[r["work"], str(r["faces"]), str(r["peer_faces"]), f"1/{1 / r['peer_scale']:.0f}"] for r in records]
    return [["Work", "Faces that we find", "Of those, the peer", "Its scale"], *rows]


def eight_bits() -> Rows:
    rows = [["", "LFW accuracy", "TAR at 1e-4, 16 px probe", "BLEU-4"]]
    for name, ending in (("The default", ""), ("PyTorch, fp32", "-pytorch")):
        lfw, celeba, captions = (
            {(r["system"], r["damage"]): r for r in read(f + ending)} for f in ("lfw", "celeba", "captions")
        )
        figures = percent(lfw["none", "clean"]["accuracy"], 2), tar(celeba["none", "16px"], 1e-4)
        rows.append([name, *figures, percent(captions["gptface", "clean"]["bleu4"])])
    return rows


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


TABLES = (peers, peer_faces, small_faces, eight_bits, commands)
