"""accelerate launch scripts/train_expression.py [--config FILE] [key=value ...]"""

import sys

from captionface.cli.main import app

if __name__ == "__main__":
    app(["train", "expression", *sys.argv[1:]])
