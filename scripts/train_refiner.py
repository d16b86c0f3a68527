"""accelerate launch scripts/train_refiner.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "refiner", *sys.argv[1:]])
