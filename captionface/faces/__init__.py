"""From a photo to aligned faces: detect, align, degrade."""
