"""Inputs and peer implementations that benchmarks use."""
