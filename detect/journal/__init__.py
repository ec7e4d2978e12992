"""The results folder of `detect --out`: what was found, what the user corrected, and the dataset made of both."""
