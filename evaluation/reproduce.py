"""python evaluation/reproduce.py CELEBA LFW [RESULT ...]: write the result files, and then the docs' tables."""

import json
import subprocess
import sys
from pathlib import Path

from tables import RESULTS, ROOT, shipped_weights, write_tables

FACES, TEXT = ("branch", "captionface"), ("branch", "captionface", "gptface")
SEARCH = ("attributes", "branch", "captionface", "thresholds")


def damages(*names: str) -> str:
    return " ".join(f"--damage {name}" for name in names)


# Each result's command, and the shipped files that it holds for.
COMMANDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "lfw": ("captionface evaluate lfw LFW --json", TEXT),
    "lfw-16px": ("captionface evaluate lfw LFW --damage 16px --captions none --json", FACES),
    "celeba": ("captionface evaluate celeba CELEBA --json", TEXT),
    "celeba-harder": (
        "captionface evaluate celeba CELEBA --captions none --json "
        + damages("12px", "turbulence1", "turbulence2", "turbulence3"),
        FACES,
    ),
    "celeba-unseen": (
        "captionface evaluate celeba CELEBA --captions none --json " + damages("night", "webp", "ghost", "smear"),
        FACES,
    ),
    "whole-photos": ("python evaluation/whole_photos.py CELEBA", FACES),
    "controls": ("python evaluation/variants.py controls CELEBA", FACES),
    "ablations": ("python evaluation/variants.py ablations CELEBA", ("branch",)),
    "groups": ("python evaluation/groups.py CELEBA", FACES),
    "false-accepts": ("python evaluation/false_accepts.py CELEBA", (*FACES, "thresholds")),
    "captions": ("captionface evaluate captions CELEBA --json", ("branch", "gptface")),
    "attributes": ("captionface evaluate attributes CELEBA --json", ("attributes", "branch")),
    "extraction": ("python evaluation/extraction.py CELEBA", ()),
    "identification": ("captionface evaluate identification CELEBA --json", SEARCH),
    "crowd": ("captionface evaluate crowd CELEBA --json", FACES),
    "search-speed": ("python evaluation/search_speed.py CELEBA", SEARCH),
}

if __name__ == "__main__":
    celeba, lfw, *names = sys.argv[1:]
    folders = {"CELEBA": str(Path(celeba).absolute()), "LFW": str(Path(lfw).absolute())}
    RESULTS.mkdir(exist_ok=True)
    for name in names or COMMANDS:
        command, files = COMMANDS[name]
        header = json.dumps({"command": command, "weights": {file: shipped_weights()[file] for file in files}})
        output = subprocess.check_output([folders.get(word, word) for word in command.split()], cwd=ROOT, text=True)
        (RESULTS / f"{name}.jsonl").write_text(f"{header}\n{output}", encoding="utf-8")
    if all((RESULTS / f"{name}.jsonl").exists() for name in COMMANDS):
        write_tables()
