"""Pattern models: candles in, scored spans out."""
