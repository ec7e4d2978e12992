"""Reads YOLO datasets, as many tools lay them out."""
