"""accelerate launch scripts/train_detector.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "detector", *sys.argv[1:]])
