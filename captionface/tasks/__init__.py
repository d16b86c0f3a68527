"""A folder for each model that stands beside CaptionFace and reads the same faces."""
