"""Pixels to patterns: the candle finder, YOLO-LITE, training, metrics and reports."""

from detect.detector import Detection, Detector
from detect.results import Pattern, Result

__all__ = ["Detection", "Detector", "Pattern", "Result"]
