"""Trains the candle finder's two networks."""
