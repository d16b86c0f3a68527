"""python evaluation/reproduce.py CELEBA LFW [RESULT ...]: write the result files, and then the docs' tables."""

import json
import subprocess
import sys
from pathlib import Path

from tables import RESULTS, ROOT, shipped_weights, write_tables

COMMANDS = {
    "lfw": "captionface evaluate lfw LFW --json",
    "lfw-16px": "captionface evaluate lfw LFW --damage 16px --captions none --json",
    "celeba": "captionface evaluate celeba CELEBA --json",
    "celeba-harder": "captionface evaluate celeba CELEBA --captions none --json --damage 12px"
    " --damage turbulence1 --damage turbulence2 --damage turbulence3",
    "captions": "captionface evaluate captions CELEBA --json",
    "false-accepts": "python evaluation/false_accepts.py CELEBA",
    "extraction": "python evaluation/extraction.py CELEBA",
}

if __name__ == "__main__":
    celeba, lfw, *names = sys.argv[1:]
    folders = {"CELEBA": str(Path(celeba).absolute()), "LFW": str(Path(lfw).absolute())}
    RESULTS.mkdir(exist_ok=True)
    for name in names or COMMANDS:
        header = json.dumps({"command": COMMANDS[name], "weights": shipped_weights()})
        output = subprocess.check_output([folders.get(w, w) for w in COMMANDS[name].split()], cwd=ROOT, text=True)
        (RESULTS / f"{name}.jsonl").write_text(f"{header}\n{output}", encoding="utf-8")
    write_tables()
