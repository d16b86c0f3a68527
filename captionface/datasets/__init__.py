"""Readers of the data sets that several tasks share, their splits, and the feature cache."""
