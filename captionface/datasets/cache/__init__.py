"""Crops and features that are computed once and kept on disk."""
