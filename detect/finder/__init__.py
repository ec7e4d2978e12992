"""The candle finder: from pixels to charts."""
