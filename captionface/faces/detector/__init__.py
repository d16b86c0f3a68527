"""The detector's first stage, which proposes faces."""
