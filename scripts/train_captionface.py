"""accelerate launch scripts/train_captionface.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "captionface", *sys.argv[1:]])
