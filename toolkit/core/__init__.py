"""The types that everything passes: candles, spans and errors."""
