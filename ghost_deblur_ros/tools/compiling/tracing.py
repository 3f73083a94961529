"""Turns a torch network into an ONNX graph."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from ghost_deblur_ros.core.files import atomic


def traced(
    network: nn.Module, inputs: dict[str, Tensor], output: str, axes: dict[str, dict[int, str]]
) -> onnx.ModelProto:
    """`axes` names the dimensions that may vary."""
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter needs another library and ten times as long
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(stream.getvalue())


def save_graph(model: onnx.ModelProto, path: Path, **metadata: object) -> None:
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    with atomic(path) as partial:
        partial.write_bytes(model.SerializeToString())
