"""Quantises only the inputs and weights of a graph's costly convolutions, for OpenVINO.

The channels of `ghost` differ widely in range, so one int8 scale would erase the faint ones. As in SmoothQuant
(Xiao et al., ICML 2023), each channel is first divided by the root of its range, and its weights take that factor.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.tools.compiling.calibration import calibration_inputs
from ghost_deblur_ros.tools.compiling.int8 import weight_levels

CHEAP_LAYERS = ("/depthwise", "/reduce", "/expand", "/trust")
SENSITIVE_KERNELS = (".stem_coarse", ".rgb")  # the last two; they would double the error
FAINTEST_CHANNEL = 1e-3  # of the strongest one's range


def in_mixed_int8(model: onnx.ModelProto, is_guided: bool) -> onnx.ModelProto:
    graph = model.graph
    layers = list(filter(_is_worth_quantising, graph.node))
    ranges = _ranges(model, sorted({layer.input[0] for layer in layers}), is_guided)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for layer in layers:
        nodes, constants = _quantised(layer, weights[layer.input[1]], *ranges[layer.input[0]])
        graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
        position = list(graph.node).index(layer)
        for node in reversed(nodes):
            graph.node.insert(position, node)
    used = {name for node in graph.node for name in node.input}
    for tensor in [each for each in graph.initializer if each.name not in used]:
        graph.initializer.remove(tensor)
    return model


def _is_worth_quantising(node: onnx.NodeProto) -> bool:
    is_cheap = any(part in node.name for part in CHEAP_LAYERS)
    return node.op_type == "Conv" and not is_cheap and not node.input[1].endswith(SENSITIVE_KERNELS)


def _ranges(model: onnx.ModelProto, names: list[str], is_guided: bool) -> dict[str, tuple[Array, Array]]:
    """The lowest and the highest value of each channel of these tensors."""
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    probed.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = onnx_runtime.open_session(probed.SerializeToString())
    seen: dict[str, list[Array]] = {name: [] for name in names}
    for inputs in calibration_inputs("restorer", is_guided):
        for name, values in zip(names, session.run(names, {"input": inputs}), strict=True):
            seen[name] += [values.min((0, 2, 3)), values.max((0, 2, 3))]
    return {name: (np.min(extremes, 0), np.max(extremes, 0)) for name, extremes in seen.items()}


def _quantised(
    layer: onnx.NodeProto, weights: Array, lowest: Array, highest: Array
) -> tuple[list[onnx.NodeProto], dict[str, Array]]:
    """Points the layer at new inputs, and returns the nodes and constants that make them."""
    reach = np.maximum(-lowest, highest)
    factors = np.sqrt(reach.clip(FAINTEST_CHANNEL * reach.max() + 1e-12))
    is_signed = lowest.min() < 0
    is_depthwise = weights.shape[1] == 1
    levels, steps = weight_levels(weights * factors.reshape((-1, 1, 1, 1) if is_depthwise else (1, -1, 1, 1)))
    constants: dict[str, Array] = {
        "evening": (1 / factors).reshape(1, -1, 1, 1),
        "scale": np.array(factors.max() / (127 if is_signed else 255), np.float32),
        "zero": np.array(128 if is_signed else 0, np.uint8),
        "levels": levels.astype(np.int8),
        "steps": steps.ravel(),
        "zeros": np.zeros(len(steps), np.int8),
    }

    def named(*parts: str) -> list[str]:
        return [f"{layer.name}/{part}" for part in parts]

    nodes = [
        helper.make_node("Mul", [layer.input[0], *named("evening")], named("even")),
        helper.make_node("QuantizeLinear", named("even", "scale", "zero"), named("quantised")),
        helper.make_node("DequantizeLinear", named("quantised", "scale", "zero"), named("input")),
        helper.make_node("DequantizeLinear", named("levels", "steps", "zeros"), named("weights"), axis=0),
    ]
    layer.input[0], layer.input[1] = named("input", "weights")
    return nodes, dict(zip(named(*constants), constants.values(), strict=True))
