from .chart import Chart
from .chart_reading import read_charts
from .detector import Detection, Detector, find_patterns
from .journal.journal import update_journal
from .pattern import Pattern
from .results import ImageRecord, Result
from .sources import find_images

__all__ = [
    "Chart",
    "Detection",
    "Detector",
    "ImageRecord",
    "Pattern",
    "Result",
    "find_images",
    "find_patterns",
    "read_charts",
    "update_journal",
]
