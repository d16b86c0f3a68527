"""python evaluation/analyze_speed.py LFW: whole `analyze` processes, with every part, beside `embed`."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def seconds(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run(["captionface", *map(str, arguments), "--json"], check=True, capture_output=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    photos = sorted(Path(sys.argv[1]).glob("lfw/*/*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        for name, inputs in (("One photo", photos[:1]), ("500 LFW photos", photos[:500])):
            runs = [
                (seconds("embed", *inputs, "-o", Path(folder, "f.npz")), seconds("analyze", *inputs)) for _ in range(3)
            ]
            embed, analyze = np.median(runs, axis=0)
            print(json.dumps({"input": name, "embed": embed, "analyze": analyze}))
