"""python evaluation/reproduce.py DATA [RESULT ...]: write the result files, and then the docs' tables.

DATA holds a folder for each data set that the results need, with the name that their commands give it in lower case.
"""

import json
import subprocess
import sys
from pathlib import Path

from cells import RESULTS, ROOT
from tables import shipped_weights, write_tables

SETS = ("CELEBA", "LFW", "CUB", "UTKFACE", "LFPW", "IMM", "MASKS", "FER2013")
EYES = ("periocular-age", "periocular-gender")
ENCODER, FUSION = ("sface-ranges", "branch"), ("branch", "captionface")
FACES, TEXT = (*ENCODER, "captionface"), (*ENCODER, "captionface", "gptface")
ANALYSIS = ("appearance", "attributes", "expression", "keypoints", "masks")
SEARCH = (*FACES, "attributes", "thresholds")


def damages(*names: str) -> str:
    return " ".join(f"--damage {name}" for name in names)


# Each result's command, and the shipped files that it holds for.
COMMANDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "lfw": ("captionface evaluate lfw LFW --json", TEXT),
    "lfw-16px": ("captionface evaluate lfw LFW --damage 16px --captions none --json", FACES),
    "celeba": ("captionface evaluate celeba CELEBA --json", TEXT),
    "lfw-pytorch": ("captionface evaluate lfw LFW --captions none --device torch-cpu --json", FUSION),
    "celeba-pytorch": (
        "captionface evaluate celeba CELEBA --damage 16px --captions none --device torch-cpu --json",
        FUSION,
    ),
    "captions-pytorch": (
        "captionface evaluate captions CELEBA --damage clean --device torch-cpu --json",
        ("branch", "gptface"),
    ),
    "speed": ("python evaluation/speed.py LFW CUB", (*TEXT, "attributes")),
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
    "controls": ("python evaluation/variants.py controls CELEBA", FUSION),
    "ablations": ("python evaluation/variants.py ablations CELEBA", ("branch",)),
    "groups": ("python evaluation/groups.py CELEBA", FACES),
    "false-accepts": ("python evaluation/false_accepts.py CELEBA", (*FACES, "thresholds")),
    "captions": ("captionface evaluate captions CELEBA --json", (*ENCODER, "gptface")),
    "attributes": ("captionface evaluate attributes CELEBA --json", (*ENCODER, "attributes")),
    "extraction": ("python evaluation/extraction.py CELEBA", ()),
    "identification": ("captionface evaluate identification CELEBA --json", SEARCH),
    "crowd": ("captionface evaluate crowd CELEBA --json", FACES),
    "search-speed": ("python evaluation/search_speed.py CELEBA", SEARCH),
    "lfw-packed": ("python evaluation/packed_lfw.py LFW", FACES),
    "face2text": ("captionface evaluate celeba CELEBA --texts face2text --captions none --json", FACES),
    "cub": ("python evaluation/cub.py CUB", ()),
    "training-speed": ("python evaluation/training_speed.py CELEBA", ("branch",)),
    "distillation": ("python evaluation/appearance.py distillation UTKFACE CELEBA", ("appearance",)),
    "periocular": ("python evaluation/appearance.py periocular UTKFACE CELEBA", EYES),
    "appearance-speed": ("python evaluation/appearance.py speed UTKFACE CELEBA", ("appearance", *EYES)),
    "auxiliary": ("python evaluation/variants.py auxiliary CELEBA", (*FUSION, "appearance", "periocular-age")),
    "keypoints": ("python evaluation/places.py keypoints LFPW IMM", ("keypoints",)),
    "masks": ("python evaluation/places.py masks MASKS CELEBA", ("masks",)),
    "expression": ("captionface evaluate expression FER2013 --json", ("expression",)),
    "expression-folds": ("captionface evaluate expression FER2013 --cross-validate --json", ()),
    "deblur": ("python evaluation/deblur.py CELEBA", (*FACES, "deblur")),
    "explanations": ("python evaluation/explanations.py CELEBA", FACES),
    "page-speed": ("python evaluation/page_speed.py LFW", SEARCH),
    "small-faces": ("python evaluation/small_faces.py LFW CUB", ()),
    "commands-speed": ("python evaluation/commands_speed.py LFW CUB", (*TEXT, *ANALYSIS, "deblur")),
}

if __name__ == "__main__":
    data, *names = sys.argv[1:]
    folders = {name: str(Path(data, name.lower()).absolute()) for name in SETS}
    RESULTS.mkdir(exist_ok=True)
    for name in names or COMMANDS:
        command, files = COMMANDS[name]
        header = json.dumps({"command": command, "weights": {file: shipped_weights()[file] for file in files}})
        output = subprocess.check_output([folders.get(word, word) for word in command.split()], cwd=ROOT, text=True)
        (RESULTS / f"{name}.jsonl").write_text(f"{header}\n{output}", encoding="utf-8")
    if all((RESULTS / f"{name}.jsonl").exists() for name in COMMANDS):
        write_tables()
