"""accelerate launch scripts/train_portrait.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "portrait", *sys.argv[1:]])
