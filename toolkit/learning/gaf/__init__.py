"""Gramian angular fields, the CNN that reads them, and the attack on it."""
