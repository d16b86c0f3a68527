"""accelerate launch scripts/train_gptface.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "gptface", *sys.argv[1:]])
