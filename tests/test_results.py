"""The docs' figures are those of the result files, and the result files are those of the shipped weights."""

import json

import pytest
import tables
from cells import RESULTS


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_tables_are_up_to_date(page):
    text = page.read_text("utf-8")
    assert "<!-- table: " in text and tables.filled(text) == text


@pytest.mark.parametrize("file", sorted(RESULTS.glob("*.jsonl")), ids=lambda file: file.name)
def test_results_were_made_with_the_shipped_weights(file):
    weights = json.loads(file.read_text("utf-8").splitlines()[0])["weights"]
    assert weights.items() <= tables.shipped_weights().items()
    assert weights or file.stem in ("extraction", "cub", "expression-folds", "small-faces")
