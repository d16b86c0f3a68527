"""Data set readers, splits and the feature cache."""
