from .detector import Detection, Detector
from .results import Pattern, Result

__all__ = ["Detection", "Detector", "Pattern", "Result"]
