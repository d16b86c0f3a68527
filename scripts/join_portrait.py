"""python scripts/join_portrait.py TARGET RUN RUN...: join the runs' streams into one appearance model.

The streams' weights are fitted on the validation splits of the last run's data sets.
"""

import sys
from pathlib import Path

from captionface.tasks.portrait.joining import join
from captionface.tasks.portrait.train import PortraitConfig, read_sources
from captionface.training.config import load_config


def main(target: Path, *runs: Path) -> None:
    held_out = read_sources(load_config(PortraitConfig, runs[-1] / "config.yaml"), "validation")
    join([run / "best.safetensors" for run in runs], held_out, target)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
