"""The offline pages that show results."""
