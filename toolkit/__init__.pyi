from .api.scanning import scan
from .api.series import convert, extrapolate
from .api.signalling import signals
from .core.candles import Candles
from .core.errors import InputError
from .core.spans import Condition, Spans
from .patterns.spans import PatternModel
from .prices.settings import Reading

__all__ = [
    "Candles",
    "Condition",
    "InputError",
    "PatternModel",
    "Reading",
    "Spans",
    "convert",
    "extrapolate",
    "scan",
    "signals",
]
