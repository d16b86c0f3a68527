"""CelebA's 40 attributes."""
