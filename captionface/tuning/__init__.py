"""Train CaptionFace on a data set of one's own, from reading the photos to calibrated weights."""
