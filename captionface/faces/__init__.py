"""From a photo to aligned faces: load, detect, align, degrade."""
