"""The degraded-face branch of our encoder."""
