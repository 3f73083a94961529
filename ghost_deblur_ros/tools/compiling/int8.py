"""Quantises a graph to int8, calibrated on seeded synthetic scenes, so that any checkpoint gets it."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import numpy_helper

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.deblur.checkpoint import Architecture
from ghost_deblur_ros.markers.crops import CROP_FORMATS
from ghost_deblur_ros.markers.quad_encoding import LOG_BRIGHTNESS
from ghost_deblur_ros.tools.synthesis.backgrounds import background_stock
from ghost_deblur_ros.tools.synthesis.sampler import Sampler
from ghost_deblur_ros.tools.synthesis.scenes import SINGLE_MARKERS, SMALL_MARKERS, WHOLE_FRAMES, make_scenes

PIXEL_SCALE = np.array(1 / 127.5, np.float32)
PIXEL_ZERO = np.array(128, np.uint8)
RECIPES = {"restorer": WHOLE_FRAMES, "zoom": SINGLE_MARKERS, "zoom_lite": SMALL_MARKERS, "finder": SMALL_MARKERS}
WEIGHT_LEVELS = 64
CALIBRATION_BATCHES = 6
SCENES_PER_BATCH = 3


def in_int8(model: onnx.ModelProto, traits: Architecture) -> onnx.ModelProto:
    quantization = onnx_runtime.quantization()
    nodes = model.graph.node
    batches = ({"input": (pixels - np.float32(PIXEL_ZERO)) * PIXEL_SCALE} for pixels in _calibration_pixels(traits))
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
            tensor.CopyFrom(numpy_helper.from_array(_rounded(numpy_helper.to_array(tensor)), tensor.name))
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


def _rounded(weights: Array) -> Array:
    """Rounds to the quantiser's grid, but keeps each kernel's sum. Plain rounding draws a grid on flat areas."""
    step = np.abs(weights).max((1, 2, 3), keepdims=True).clip(min=1e-12) / WEIGHT_LEVELS
    exact = (weights / step).reshape(*weights.shape[:2], -1)
    errors = exact - exact.round()
    shortfall = errors.sum(2, keepdims=True).round()
    nearest_first = np.argsort(np.argsort(-errors * np.sign(shortfall), 2), 2)
    levels = exact.round() + np.sign(shortfall) * (nearest_first < np.abs(shortfall))
    return (levels.reshape(weights.shape) * step).astype(np.float32)


def _calibration_pixels(traits: Architecture) -> Iterator[Array]:
    stock = background_stock([], generated=4, channels=traits.channels)
    for seed in range(CALIBRATION_BATCHES):
        scenes = make_scenes(stock, SCENES_PER_BATCH, RECIPES[traits.role], Sampler(seed))
        pixels = ((scenes.blurred + 1) * 127.5).round().byte().permute(0, 2, 3, 1).contiguous().numpy()
        if crop := CROP_FORMATS.get(traits.role):
            crops = [crop.cut(pixels[each.scene, ..., 0], each.quad[None]) for each in scenes.squares[:16]]
            pixels = np.concatenate(crops)[..., None]
        yield LOG_BRIGHTNESS[pixels] if traits.role == "finder" else pixels
