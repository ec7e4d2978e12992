"""Series: price files, pattern rules, the GAF CNN, the attack and ARIMA."""

from toolkit.candles import Candles
from toolkit.errors import InputError
from toolkit.patterns.findings import scan
from toolkit.prices.settings import Reading

__all__ = ["Candles", "InputError", "Reading", "scan"]
