"""Plumbing that knows no price: output folders and files, and threads."""
