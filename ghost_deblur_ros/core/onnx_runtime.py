"""Opens ONNX models the same way everywhere: silently, without telemetry, and without hogging cores."""

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ghost_deblur_ros.core.device import OnGpuOrCpu, require_agreement, usable_cores
from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.core.files import WEIGHTS
from ghost_deblur_ros.core.frame import Array, probe_picture

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)  # failures come as exceptions

ON_CPU = "CPUExecutionProvider"
ON_GPU = "CUDAExecutionProvider"
ELEMENT_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16, "tensor(float)": np.float32}
TASK_OF = {"gate": "gate", "leaf": "leaf", "citrus": "detect"}
PROBE_SIDE = 256
TOLERANCE = 0.05


def open_session(
    model: Path | bytes, threads: int | None = None, provider: str = ON_CPU, *, in_float: bool = False
) -> Any:
    """`in_float` takes the quantisation out of a graph that has it only in part, where it would cost time here."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the next stage needs the cores
    if in_float:
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        options.add_session_config_entry("session.enable_quant_qdq_cleanup", "1")
    return onnxruntime.InferenceSession(model, options, [provider], enable_fallback=False)


class NamedModel:
    """The model that the setting `<part>.model` names, or the bundled `<part>.onnx` if it is empty."""

    def __init__(self, part: str, given: str, device: str = "cpu") -> None:
        setting = f"{part}.model"
        self.path = Path(given).expanduser() if given else WEIGHTS / f"{part}.onnx"
        if not self.path.is_file():
            raise InputError(f"{setting}: {self.path} does not exist; name a model in ONNX format")
        try:
            on_cpu = open_session(self.path)
        except Exception as error:  # the runtime's errors share no base class
            raise InputError(f"{setting}: {self.path} is not a usable ONNX file: {one_line(error)}") from error
        self.metadata: dict[str, str] = on_cpu.get_modelmeta().custom_metadata_map
        task = self.metadata.get("task", "detect")  # Ultralytics' older exports name none
        if task != TASK_OF[part]:
            raise InputError(f"{setting}: {self.path} is for the task '{task}', not '{TASK_OF[part]}'")
        self.input = on_cpu.get_inputs()[0]
        device = device if ON_GPU in onnxruntime.get_available_providers() else "cpu"
        self._sessions = OnGpuOrCpu(device, self.path.name, lambda: self._checked_on_gpu(on_cpu), lambda: on_cpu)

    @property
    def description(self) -> str:
        return f"{self.path.name} on {self._sessions.device.upper()}"

    def __call__(self, **inputs: Array) -> Array:
        """Its first output."""
        return self._sessions.run(lambda session: session.run(None, inputs)[0])

    def _checked_on_gpu(self, on_cpu: Any) -> Any:
        on_gpu = open_session(self.path, provider=ON_GPU)
        if ON_GPU not in on_gpu.get_providers():
            raise InputError("ONNX Runtime cannot load its CUDA libraries")
        shape = [
            side if isinstance(side, int) else PROBE_SIDE if axis else 1 for axis, side in enumerate(self.input.shape)
        ]
        dtype = ELEMENT_TYPES[self.input.type]
        values = np.resize(probe_picture(), shape) / (1 if dtype is np.uint8 else 255)
        # Sorted, since near ties may put a detector's rows in another order.
        ours, theirs = (
            np.sort(each.run(None, {self.input.name: values.astype(dtype)})[0], None) for each in (on_gpu, on_cpu)
        )
        require_agreement(np.abs(ours - theirs).mean() <= TOLERANCE * np.abs(theirs).mean())
        return on_gpu


def quantization() -> ModuleType:
    """Slow to import, and needed only to compile."""
    return import_module("onnxruntime.quantization")
