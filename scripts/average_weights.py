"""python scripts/average_weights.py EARLIER LATER OUTPUT: write the mean of two checkpoints of one training.

The mean keeps much of what the earlier one knew and the later one forgot. The output has the later one's header.
"""

import sys

from safetensors import safe_open
from safetensors.numpy import load_file, save_file


def main(earlier: str, later: str, output: str) -> None:
    """Average each tensor of the later file with the earlier file's of the same name."""
    before = load_file(earlier)
    with safe_open(later, "numpy") as file:
        header = file.metadata()
    save_file({name: (before[name] + tensor) / 2 for name, tensor in load_file(later).items()}, output, header)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
