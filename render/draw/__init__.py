"""The rasteriser and everything that it draws."""
