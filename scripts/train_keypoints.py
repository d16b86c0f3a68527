"""accelerate launch scripts/train_keypoints.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "keypoints", *sys.argv[1:]])
