"""What a chart prints: its price axis."""
