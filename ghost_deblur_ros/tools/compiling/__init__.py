"""Turns checkpoints into ONNX graphs."""
