"""Marks, and models that learn patterns from labels."""
