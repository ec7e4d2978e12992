from .chart import Chart
from .chart_reading import read_charts
from .cli.train import train_command
from .detector import Detection, Detector, explain, find_patterns
from .journal.journal import update_journal
from .pattern import Pattern
from .results import ImageRecord, Result
from .scoring.api import evaluate
from .scoring.evaluation import Evaluation
from .sources import find_images
from .training.api import TrainedDetector, train
from .training.pipeline import Pipeline

__all__ = [
    "Chart",
    "Detection",
    "Detector",
    "Evaluation",
    "ImageRecord",
    "Pattern",
    "Pipeline",
    "Result",
    "TrainedDetector",
    "evaluate",
    "explain",
    "find_images",
    "find_patterns",
    "read_charts",
    "train",
    "train_command",
    "update_journal",
]
