"""GPTFace: a caption for a face."""
