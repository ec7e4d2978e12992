"""Scores of a detector on a dataset."""
