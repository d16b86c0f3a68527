"""accelerate launch scripts/train_masks.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "masks", *sys.argv[1:]])
