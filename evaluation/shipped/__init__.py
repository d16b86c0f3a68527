"""Benchmarks of the shipped weights. They train nothing."""
