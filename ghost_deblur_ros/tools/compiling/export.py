"""Compiles a checkpoint to an ONNX graph that takes uint8 pixels, (n, h, w, c), and converts them itself."""

import glob
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.deblur.checkpoint import Checkpoint
from ghost_deblur_ros.deblur.graphs import DIGEST_LENGTH, graph_name
from ghost_deblur_ros.deblur.networks import load_for_inference
from ghost_deblur_ros.tools.compiling.int8 import PIXEL_SCALE, PIXEL_ZERO, in_int8
from ghost_deblur_ros.tools.compiling.mixed_int8 import in_mixed_int8
from ghost_deblur_ros.tools.compiling.tracing import traced


class _ChannelsLast(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def for_other_runtimes(checkpoint: Checkpoint, size: tuple[int, int] | None = None) -> bytes:
    """float32 (n, 3, h, w) RGB in [-1, 1] in and out, as TensorRT takes it; of one width and height if given."""
    width, height = size or (64, 64)
    axes = {} if size else {name: {0: "n", 2: "h", 3: "w"} for name in ("input", "output")}
    model = traced(load_for_inference(checkpoint), {"input": torch.zeros(1, 3, height, width)}, "output", axes)
    return bytes(model.SerializeToString())


def write_graph(checkpoint: Checkpoint, folder: Path) -> Path:
    """It replaces the graphs of this checkpoint's earlier contents."""
    path = folder / graph_name(checkpoint)
    with atomic(path) as partial:
        partial.write_bytes(compiled(checkpoint))
    for earlier in folder.glob(f"{glob.escape(checkpoint.path.stem)}-{'[0-9a-f]' * DIGEST_LENGTH}.onnx"):
        if earlier != path:
            earlier.unlink()
    return path


def compiled(checkpoint: Checkpoint) -> bytes:
    """A restorer's graph returns uint8 pixels too; the others return float32."""
    traits = checkpoint.traits
    axes = {"input": {0: "n", 1: "h", 2: "w"}, "output": {0: "n", 1: "rows", 2: "columns"}}
    example = {"input": torch.zeros(1, 64, 64, traits.channels)}
    model = traced(_ChannelsLast(load_for_inference(checkpoint)), example, "output", axes)
    if traits.int8_on_cpu:
        model = in_int8(model, traits)
    elif not traits.exact:
        model = in_mixed_int8(model, checkpoint.is_guided)
    _convert_pixels(model.graph, traits.role == "restorer")
    _skip_needless_floats(model.graph)
    return bytes(model.SerializeToString())


def _convert_pixels(graph: onnx.GraphProto, returns_pixels: bool) -> None:
    graph.initializer.extend(
        [numpy_helper.from_array(PIXEL_SCALE, "scale"), numpy_helper.from_array(PIXEL_ZERO, "zero")]
    )
    graph.input[0].name = "pixels"
    graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
    graph.node.insert(0, helper.make_node("DequantizeLinear", ["pixels", "scale", "zero"], ["input"]))
    if returns_pixels:
        graph.output[0].name = "restored"
        graph.output[0].type.tensor_type.elem_type = TensorProto.UINT8
        graph.node.append(helper.make_node("QuantizeLinear", ["output", "scale", "zero"], ["restored"]))


def _skip_needless_floats(graph: onnx.GraphProto) -> None:
    """The quantiser converts whole tensors to float at the graph's ends, and just to read their shapes."""
    makers = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        maker = makers.get(node.input[0]) if node.input else None
        if maker is None:
            continue
        if node.op_type == "Shape" and maker.op_type == "DequantizeLinear":
            node.input[0] = maker.input[0]
        elif node.output == ["restored"] and maker.op_type == "DequantizeLinear":
            node.CopyFrom(helper.make_node("Identity", maker.input[:1], node.output))
        elif node.op_type == "QuantizeLinear" and maker.input == ["input"]:
            node.CopyFrom(helper.make_node("Transpose", ["pixels"], node.output, perm=[0, 3, 1, 2]))
    while unused := _unused_nodes(graph):
        for node in unused:
            graph.node.remove(node)


def _unused_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    used = {name for node in graph.node for name in node.input} | {graph.output[0].name}
    return [node for node in graph.node if used.isdisjoint(node.output)]
