"""Stores large kernels as bytes, which makes the file four times smaller. The arithmetic stays in float32."""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from ghost_deblur_ros.core.frame import Array

LEAST_PACKED = 10_000  # values; smaller kernels are depthwise or early, and suffer from rounding


@torch.no_grad()
def round_kernels(network: nn.Module) -> None:
    """So that what is validated is what is stored. Folding batch norm in only rescales each output's grid."""
    for kernel in network.parameters():
        if _is_packed(kernel.shape):
            levels, steps = _as_bytes(kernel.cpu().numpy())
            kernel.copy_(torch.from_numpy(levels * steps))


def pack_kernels(model: onnx.ModelProto) -> None:
    for tensor in list(model.graph.initializer):
        if _is_packed(tuple(tensor.dims)):
            name = tensor.name
            (levels, steps) = _as_bytes(numpy_helper.to_array(tensor))
            tensor.CopyFrom(numpy_helper.from_array(levels, f"{name}/levels"))
            model.graph.initializer.append(numpy_helper.from_array(steps, f"{name}/steps"))
            model.graph.node.insert(0, helper.make_node("Mul", [f"{name}/floats", f"{name}/steps"], [name]))
            model.graph.node.insert(
                0, helper.make_node("Cast", [tensor.name], [f"{name}/floats"], to=onnx.TensorProto.FLOAT)
            )


def _is_packed(shape: tuple[int, ...]) -> bool:
    return len(shape) == 4 and shape[1] > 1 and bool(np.prod(shape) >= LEAST_PACKED)


def _as_bytes(kernel: Array) -> tuple[Array, Array]:
    steps = np.abs(kernel).max((1, 2, 3), keepdims=True).clip(min=1e-20) / np.float32(127)
    return (kernel / steps).round().astype(np.int8), steps
