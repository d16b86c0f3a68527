"""Captions as input: the 40 attributes, their extraction, the text encoder."""
