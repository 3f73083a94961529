"""Quantises a whole graph to int8, for ONNX Runtime."""

import logging
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import numpy_helper

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.deblur.checkpoint import Architecture
from ghost_deblur_ros.tools.compiling.calibration import calibration_inputs

PIXEL_SCALE = np.array(1 / 127.5, np.float32)
PIXEL_ZERO = np.array(128, np.uint8)
WEIGHT_LEVELS = 64


def in_int8(model: onnx.ModelProto, traits: Architecture) -> onnx.ModelProto:
    quantization = onnx_runtime.quantization()
    nodes = model.graph.node
    batches = ({"input": inputs} for inputs in calibration_inputs(traits.role))
    options: dict[str, object] = {"CalibMovingAverage": True}
    if traits.role == "restorer":  # pixels are already 8 bit, so the graph's two ends keep their grid and lose nothing
        first = next(node for node in nodes if "input" in node.input)
        last_sum = [node for node in nodes if node.op_type == "Add"][-1]
        grid = {"scale": PIXEL_SCALE, "zero_point": PIXEL_ZERO}
        options["TensorQuantOverrides"] = {node.output[0]: [grid] for node in (first, last_sum)}
        in_float = []
    else:
        in_float = [node.name for node in nodes if not any(part in node.name for part in ("/stem", "/body", "/head"))]
        if traits.role == "finder":
            in_float.append([node.name for node in nodes if node.op_type == "Conv"][-1])
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in nodes:
        if node.op_type == "Conv" and node.name not in in_float:
            tensor = weights[node.input[1]]
            levels, step = weight_levels(numpy_helper.to_array(tensor))
            tensor.CopyFrom(numpy_helper.from_array((levels * step).astype(np.float32), tensor.name))
    logging.disable(logging.WARNING)  # the quantiser gives advice through the root logger
    try:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "float.onnx")
            target = Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantization.quantize_static(
                source,
                target,
                SimpleNamespace(get_next=lambda: next(batches, None)),
                op_types_to_quantize=["Conv", "Add", "Relu", "Reshape", "Transpose"],
                nodes_to_exclude=in_float,
                per_channel=True,
                reduce_range=True,  # without VNNI, 8-bit weights saturate the 16-bit sums
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options=options,
            )
            return onnx.load(target)
    finally:
        logging.disable(logging.NOTSET)


def weight_levels(weights: Array) -> tuple[Array, Array]:
    """Whole numbers, and each output's step. Each kernel keeps its sum: plain rounding draws a grid on flat areas."""
    step = np.abs(weights).max((1, 2, 3), keepdims=True).clip(min=1e-12) / WEIGHT_LEVELS
    exact = (weights / step).reshape(*weights.shape[:2], -1)
    errors = exact - exact.round()
    shortfall = errors.sum(2, keepdims=True).round()
    nearest_first = np.argsort(np.argsort(-errors * np.sign(shortfall), 2), 2)
    levels = exact.round() + np.sign(shortfall) * (nearest_first < np.abs(shortfall))
    return levels.reshape(weights.shape), step
