"""accelerate launch scripts/train_deblur.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "deblur", *sys.argv[1:]])
