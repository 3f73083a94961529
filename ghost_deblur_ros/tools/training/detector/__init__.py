"""Trains YOLO11n through Ultralytics, which is AGPL-3.0 and claims that for the weights too."""
