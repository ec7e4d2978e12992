"""Simulated bars, for training."""
