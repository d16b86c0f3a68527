"""Write docs/openapi.json from the routes: python scripts/make_openapi.py"""

import json
from pathlib import Path

from captionface.ui.server import application

FILE = Path(__file__).parents[1] / "docs" / "openapi.json"

if __name__ == "__main__":
    FILE.write_text(json.dumps(application(None).openapi(), indent=1, ensure_ascii=False) + "\n", "utf-8")
