"""Figures of merit, on plain arrays."""
