"""Trains box detectors: YOLO-LITE, and Ultralytics' own."""
