"""accelerate launch scripts/train_branch.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "branch", *sys.argv[1:]])
