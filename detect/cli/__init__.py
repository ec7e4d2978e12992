"""The commands `detect`, `detect-eval` and `detect-train`."""
