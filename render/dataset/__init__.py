"""YOLO datasets of drawn charts."""
