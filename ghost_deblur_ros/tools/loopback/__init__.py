"""Runs the real nodes on loopback, for the demo and the benchmarks."""
