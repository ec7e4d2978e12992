from .api.explaining import explain, list_patterns
from .api.fitting import attack, fit
from .api.scanning import scan
from .api.scoring import score
from .api.series import convert, extrapolate
from .api.signalling import signals
from .core.candles import Candles
from .core.errors import InputError
from .core.spans import Condition, Spans
from .learning.gaf.reports import AttackReport, LabellerReport
from .learning.span_scores import SpanScores
from .patterns.explanation import Explanation
from .patterns.spans import PatternModel
from .prices.settings import Reading

__all__ = [
    "AttackReport",
    "Candles",
    "Condition",
    "Explanation",
    "InputError",
    "LabellerReport",
    "PatternModel",
    "Reading",
    "SpanScores",
    "Spans",
    "attack",
    "convert",
    "explain",
    "extrapolate",
    "fit",
    "list_patterns",
    "scan",
    "score",
    "signals",
]
