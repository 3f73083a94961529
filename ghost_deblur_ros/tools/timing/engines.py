"""Times the restorers and the gates from Python, and compares each restorer with the processor's arithmetic limit."""

import runpy
from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch.utils.flop_counter import FlopCounterMode

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.deblur.checkpoint import ARCHITECTURES, SHIPPED, find_checkpoint
from ghost_deblur_ros.deblur.networks import load_for_inference
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.settings import GateSettings
from ghost_deblur_ros.tools.timing.frames import Frames
from ghost_deblur_ros.tools.timing.measuring import Figure, Plan, median_ms

MATRIX_SIDE = 1024


def figures(frames: Frames, plan: Plan) -> Iterator[Figure]:
    colour = frames(blurred=True)[:1]
    baseline = None
    if plan.baseline:
        baseline = median_ms(runpy.run_path(str(plan.baseline))["reference"](plan.device), colour, plan.runs, warm_up=1)
        yield Figure("baseline", baseline)
    for model in (name for name in SHIPPED if ARCHITECTURES[name].role == "restorer"):
        restore = Restorer(model, plan.device)
        yield Figure(restore.description, taken := median_ms(restore, colour, plan.runs))
        yield Figure(f"{model}, mono", median_ms(restore, [to_grey(colour[0])], plan.runs, warm_up=1))
        if baseline:
            yield Figure(f"{model}, faster than the baseline", baseline / taken, "times")
        rate = _multiplications_per_pixel(model) * colour[0].size / 3 / taken
        yield Figure(f"{model}, arithmetic", rate / 1e6, "GMAC/s")
        yield Figure(f"{model}, of the limit", 100 * rate / _limit(restore.description.split()[-1], plan.device), "%")
    for method in ("laplacian", "learned"):
        yield Figure(f"gate, {method}", median_ms(Gate(GateSettings(method), plan.device), colour, plan.runs))


@cache
def _multiplications_per_pixel(model: str) -> float:
    network = load_for_inference(find_checkpoint(model))
    side = 256
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.zeros(1, 3, side, side))
    return counter.get_total_flops() / 2 / side**2


@cache
def _limit(precision: str, device: str) -> float:
    """Multiplications a millisecond in one large matrix product, or in int8 one wide convolution."""
    if precision != "int8":
        matrix = torch.ones(
            (side := MATRIX_SIDE * (8 if device == "cuda" else 1)), side, dtype=getattr(torch, precision), device=device
        )
        return side**3 / median_ms(lambda each: (each @ each)[0, 0].item(), [matrix], 20)
    pixels = np.ones((1, 256, 64, 64), np.uint8)
    kernel = np.ones((256, 256, 3, 3), np.int8)
    constants = {"kernel": kernel, "scale": np.float32(1), "zero": np.uint8(0), "signed_zero": np.int8(0)}
    inputs = ["pixels", "scale", "zero", "kernel", "scale", "signed_zero", "scale", "zero"]
    graph = helper.make_graph(
        [helper.make_node("QLinearConv", inputs, ["output"], pads=[1] * 4)],
        "convolution",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, pixels.shape)],
        [helper.make_tensor_value_info("output", TensorProto.UINT8, pixels.shape)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    session = onnx_runtime.open_session(model.SerializeToString())
    return kernel.size * pixels[0, 0].size / median_ms(lambda each: session.run(None, {"pixels": each}), [pixels], 20)
