"""The one training loop, its run folders, and CaptionFace's tasks for it."""
