"""Runs a graph with OpenVINO, which is faster than ONNX Runtime in floating point, and can mix that with int8."""

import sys
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ghost_deblur_ros.core.device import usable_cores
from ghost_deblur_ros.core.frame import Array

KEPT_SIZES = 2
PIXEL_CONVERSIONS = 1
CONVERTER = "openvino.tools.ovc"  # sends usage data when imported; OpenVINO runs without it


def is_installed() -> bool:
    return find_spec("openvino") is not None


@cache
def _core() -> Any:
    modules: dict[str, Any] = sys.modules
    modules.setdefault(CONVERTER, None)
    try:
        return import_module("openvino").Core()
    finally:
        if modules[CONVERTER] is None:
            del modules[CONVERTER]


class OpenVinoNetwork:
    def __init__(self, graph: Path | bytes, *, exact: bool) -> None:
        core = _core()
        halved = not exact and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._options = {
            "INFERENCE_PRECISION_HINT": "bf16" if halved else "f32",
            "INFERENCE_NUM_THREADS": usable_cores(),
            "ENABLE_CPU_PINNING": False,
        }
        self._model = core.read_model(graph)
        self._request_for = lru_cache(KEPT_SIZES)(self._compiled)
        is_mixed = sum(node.get_type_name() == "FakeQuantize" for node in self._model.get_ops()) > PIXEL_CONVERSIONS
        self.description = f"OpenVINO, {'bfloat16' if halved else 'float32'}{' and int8' if is_mixed else ''}"

    def __call__(self, batch: Array) -> Array:
        return self._request_for(batch.shape).infer([batch])[0]

    def _compiled(self, shape: tuple[int, ...]) -> Any:
        """It takes half a second for each size, and then runs a third faster than a graph for any size."""
        model = self._model.clone()
        model.reshape(list(shape))
        return _core().compile_model(model, "CPU", self._options).create_infer_request()
