"""Evaluation metrics, on plain arrays."""
