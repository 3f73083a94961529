"""Opens ONNX models the same way everywhere: silently, without telemetry, and without hogging cores."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

VERSION: str = onnxruntime.__version__
onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)  # failures come as exceptions


def open_session(model: Path | bytes, device: str = "cpu") -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(len(os.sched_getaffinity(0)), 8)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the next stage needs the cores
    on_gpu = device == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    providers = ["CUDAExecutionProvider"] * on_gpu + ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model, options, providers)


def quantization() -> ModuleType:
    """Slow to import, and needed only to compile."""
    return import_module("onnxruntime.quantization")
