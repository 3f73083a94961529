"""Opens ONNX models the same way everywhere: silently, without telemetry, and without hogging cores."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ghost_deblur_ros.device import usable_cores
from ghost_deblur_ros.errors import InputError, one_line

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

VERSION: str = onnxruntime.__version__
onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)  # failures come as exceptions


def open_session(model: Path | bytes, device: str = "cpu", threads: int | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the next stage needs the cores
    on_gpu = device == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    providers = ["CUDAExecutionProvider"] * on_gpu + ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model, options, providers)


def open_named(setting: str, given: str, bundled: Path, device: str = "cpu") -> Any:
    """The model that a setting names, or the bundled one if it is empty."""
    path = Path(given).expanduser() if given else bundled
    if not path.is_file():
        raise InputError(f"{setting}: {path} does not exist; name a model in ONNX format")
    try:
        return open_session(path, device)
    except Exception as error:  # the runtime's errors share no base class
        raise InputError(f"{setting}: {path} is not a usable ONNX file: {one_line(error)}") from error


def metadata_of(session: Any) -> dict[str, str]:
    return session.get_modelmeta().custom_metadata_map


def quantization() -> ModuleType:
    """Slow to import, and needed only to compile."""
    return import_module("onnxruntime.quantization")
