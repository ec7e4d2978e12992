from .api.scanning import scan
from .core.candles import Candles
from .core.errors import InputError
from .core.spans import Condition, Spans
from .patterns.spans import PatternModel
from .prices.settings import Reading

__all__ = ["Candles", "Condition", "InputError", "PatternModel", "Reading", "Spans", "scan"]
