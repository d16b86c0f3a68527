"""Facial keypoints."""
