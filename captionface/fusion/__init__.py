"""The CaptionFace network and its losses."""
