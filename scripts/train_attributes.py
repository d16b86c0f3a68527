"""accelerate launch scripts/train_attributes.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "attributes", *sys.argv[1:]])
