"""The detector's second stage, which judges each candidate."""
