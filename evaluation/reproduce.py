"""python evaluation/reproduce.py DATA [RESULT ...]: write the result files, and then the docs' tables.

DATA holds a folder for each data set that the results need, with the name that their commands give it in lower case.
A result that is made again loses its mark as an earlier release's. One that fails keeps its file, and the rest go on.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from cells import ROOT
from result_files import path_of, shipped_weights
from tables import write_tables

from captionface.io.files import staged

FACE_SETS = ("CELEBA", "LFW", "FAIRFACE", "WIDER", "ROF", "FGNET", "CACD-VS")
SETS = (*FACE_SETS, "PETS", "CUB", "UTKFACE", "LFPW", "IMM", "MASKS", "FER2013")
EYES = ("periocular-age", "periocular-gender")
DETECTOR = ("detector", "refiner")
EXACT = (*DETECTOR, "sface", "branch", "damage")  # the encoder in fp32
ENCODER, FUSION = (*EXACT, "sface-ranges"), (*EXACT, "captionface")
CALIBRATION = ("thresholds", "cohort")
FACES = (*ENCODER, "captionface", *CALIBRATION)
TEXT, SEARCH = (*FACES, "gptface"), (*FACES, "attributes")
ANALYSIS = ("appearance", "attributes", "expression", "keypoints", "masks")


def damages(*names: str) -> str:
    return " ".join(f"--damage {name}" for name in names)


# Each result's command, and the shipped files that it holds for. The headline figures come first.
COMMANDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "promise": ("captionface evaluate promise FAIRFACE --json", FACES),
    "rof": ("captionface evaluate rof ROF --json", FACES),
    "fgnet": ("captionface evaluate fgnet FGNET --json", FACES),
    "cacd-vs": ("captionface evaluate cacd-vs CACD-VS --json", FACES),
    "lfw": ("captionface evaluate lfw LFW --captions none --json", FACES),
    "celeba": ("captionface evaluate celeba CELEBA --captions none --json", FACES),
    "wider": ("captionface evaluate wider WIDER --json", DETECTOR),
    "turned": ("python evaluation/turned.py LFW", FACES),
    "pets": ("python evaluation/not_people.py pets PETS", FACES),
    "non-faces": ("python evaluation/not_people.py drawn", FACES),
    "celeba-unseen": (
        "captionface evaluate celeba CELEBA --faces-only --json " + damages("night", "webp", "ghost", "smear"),
        FACES,
    ),
    "whole-photos": ("python evaluation/whole_photos.py CELEBA", FACES),
    "small-faces": ("python evaluation/small_faces.py LFW CUB", DETECTOR),
    "embed-speed": ("python evaluation/speed.py LFW CUB embed", (*ENCODER, "captionface", "attributes")),
    "migration": ("python evaluation/migration.py CELEBA", (*FACES, "migration-0.1.0")),
    "captions": ("captionface evaluate captions CELEBA --json", (*ENCODER, "gptface")),
    "attributes": ("captionface evaluate attributes CELEBA --json", (*ENCODER, "attributes")),
    "false-accepts": ("python evaluation/false_accepts.py CELEBA", FACES),
    "groups": ("python evaluation/groups.py CELEBA", FACES),
    "lfw-16px": ("captionface evaluate lfw LFW --damage 16px --captions none --json", FACES),
    "celeba-harder": (
        "captionface evaluate celeba CELEBA --faces-only --json "
        + damages("12px", "turbulence1", "turbulence2", "turbulence3"),
        FACES,
    ),
    "identification": ("captionface evaluate identification CELEBA --json", SEARCH),
    "crowd": ("captionface evaluate crowd CELEBA --json", FACES),
    "lfw-generated": ("captionface evaluate lfw LFW --json", TEXT),
    "celeba-generated": ("captionface evaluate celeba CELEBA --json", TEXT),
    "lfw-pytorch": (
        "captionface evaluate lfw LFW --captions none --device torch-cpu --json",
        (*FUSION, *CALIBRATION),
    ),
    "celeba-pytorch": (
        "captionface evaluate celeba CELEBA --damage 16px --faces-only --device torch-cpu --json",
        (*FUSION, *CALIBRATION),
    ),
    "captions-pytorch": (
        "captionface evaluate captions CELEBA --damage clean --device torch-cpu --json",
        (*EXACT, "gptface"),
    ),
    "speed": ("python evaluation/speed.py LFW CUB index captions processes", (*TEXT, "attributes")),
    "controls": ("python evaluation/variants.py controls CELEBA", FUSION),
    "ablations": ("python evaluation/variants.py ablations CELEBA", EXACT),
    "extraction": ("python evaluation/extraction.py CELEBA", ()),
    "search-speed": ("python evaluation/search_speed.py CELEBA", SEARCH),
    "lfw-packed": ("python evaluation/packed_lfw.py LFW", FACES),
    "face2text": ("captionface evaluate celeba CELEBA --texts face2text --captions none --json", FACES),
    "cub": ("python evaluation/cub.py CUB", ()),
    "training-speed": ("python evaluation/training_speed.py CELEBA", EXACT),
    "distillation": ("python evaluation/appearance.py distillation UTKFACE CELEBA", (*DETECTOR, "appearance")),
    "periocular": ("python evaluation/appearance.py periocular UTKFACE CELEBA", (*DETECTOR, *EYES)),
    "appearance-speed": ("python evaluation/appearance.py speed UTKFACE CELEBA", ("appearance", *EYES)),
    "auxiliary": ("python evaluation/variants.py auxiliary CELEBA", (*FUSION, "appearance", "periocular-age")),
    "keypoints": ("python evaluation/places.py keypoints LFPW IMM", (*DETECTOR, "keypoints")),
    "masks": ("python evaluation/places.py masks MASKS CELEBA", (*ENCODER, "masks")),
    "expression": ("captionface evaluate expression FER2013 --json", (*DETECTOR, "expression")),
    "expression-folds": ("captionface evaluate expression FER2013 --cross-validate --json", ENCODER),
    "deblur": ("python evaluation/deblur.py CELEBA", (*FACES, "deblur")),
    "explanations": ("python evaluation/explanations.py CELEBA", FACES),
    "page-speed": ("python evaluation/page_speed.py LFW", SEARCH),
    "commands-speed": ("python evaluation/commands_speed.py LFW CUB", (*TEXT, *ANALYSIS, "deblur")),
}


def remake(name: str, data: Path) -> str | None:
    """Run a result's command on the data sets in `data`, and replace its file. Returns why that failed, or None."""
    (command, files), shipped = COMMANDS[name], shipped_weights()
    if missing := [file for file in files if file not in shipped]:
        return f"needs the shipped weights {', '.join(missing)}"
    header = json.dumps({"command": command, "weights": {file: shipped[file] for file in files}})
    words = [str(data.absolute() / word.lower()) if word in SETS else word for word in command.split()]
    process = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode:
        return f"its command ended with status {process.returncode}"
    with staged(path_of(name)) as stage:
        stage.write_text(f"{header}\n{process.stdout}", encoding="utf-8")
    return None


if __name__ == "__main__":
    if len(sys.argv) < 2 or not COMMANDS.keys() >= set(sys.argv[2:]):
        sys.exit(f"{__doc__}\nThe results are: {' '.join(COMMANDS)}")
    failed = False
    for result in sys.argv[2:] or COMMANDS:
        began, failure = time.perf_counter(), remake(result, Path(sys.argv[1]))
        print(f"{result}: {failure or f'made in {time.perf_counter() - began:.0f} s'}", file=sys.stderr)
        failed |= bool(failure)
        write_tables()
    sys.exit(failed)
