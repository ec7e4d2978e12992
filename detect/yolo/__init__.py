"""Runs box detectors from ONNX files."""
