"""CaptionFace: alignment, adaptation, fusion, their losses, and the match thresholds."""
