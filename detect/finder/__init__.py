"""The candle finder."""
