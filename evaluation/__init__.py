"""The measurements behind every figure of the docs. `python -m evaluation` runs them; see docs/evaluation.md."""
