"""Benchmarks of time and memory, which need a quiet machine, and of what the fast path costs in accuracy."""
