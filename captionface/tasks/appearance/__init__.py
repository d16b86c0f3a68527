"""Apparent age, gender and race."""
