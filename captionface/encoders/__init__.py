"""Image encoders: an aligned face in, a global vector and a local map out."""
