"""Box detectors: datasets, networks, training and inference."""
