"""Deblurring."""
