"""The one training loop and its run folders. Each task lives with its model."""
