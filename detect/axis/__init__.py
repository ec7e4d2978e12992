"""Prices from a chart's axis."""
