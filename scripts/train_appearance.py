"""accelerate launch scripts/train_appearance.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "appearance", *sys.argv[1:]])
