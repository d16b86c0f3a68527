"""Models that stand beside CaptionFace and read the same faces."""
