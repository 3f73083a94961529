"""Runs a network's compiled graph on the CPU, without torch."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from ghost_deblur_ros.core import onnx_runtime
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.deblur import openvino_network
from ghost_deblur_ros.deblur.checkpoint import Checkpoint
from ghost_deblur_ros.deblur.graphs import newly_compiled, stored_graphs

TO_RGB = {1: cv2.COLOR_GRAY2RGB, 3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}  # by channels; a fourth is the guide


class CpuNetwork:
    """uint8 (n, h, w, c) -> the network's output, channels last."""

    def __init__(self, checkpoint: Checkpoint, *, threads: int | None = None) -> None:
        self._threads = threads
        self._traits = checkpoint.traits
        for graph in stored_graphs(checkpoint):
            with suppress(Exception):  # a damaged one is compiled again
                self._open(graph)
                return
        self._open(newly_compiled(checkpoint))

    def __call__(self, pixels: Array) -> Array:
        return self._run(pixels)

    def _open(self, graph: Path | bytes) -> None:
        self._run: Callable[[Array], Array]
        if not self._traits.int8_on_cpu and openvino_network.is_installed():
            self._run = network = openvino_network.OpenVinoNetwork(graph, exact=self._traits.exact)
            self.description = network.description
        else:
            session = onnx_runtime.open_session(graph, threads=self._threads, in_float=not self._traits.int8_on_cpu)
            self._run = lambda pixels: session.run(None, {"pixels": pixels})[0]
            self.description = f"ONNX Runtime, {'int8' if self._traits.int8_on_cpu else 'float32'}"


class CpuEngine:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._network = CpuNetwork(checkpoint)
        self._multiple = checkpoint.traits.side_multiple
        self.description = f"CPU, {self._network.description}"

    def __call__(self, image: Array) -> Array:
        (height, width) = image.shape[:2]
        channels = np.atleast_3d(image).shape[2]
        rgb = cv2.cvtColor(image, TO_RGB[channels])
        rgb = cv2.copyMakeBorder(rgb, 0, -height % self._multiple, 0, -width % self._multiple, cv2.BORDER_REPLICATE)
        restored = self._network(rgb[None])[0, :height, :width]
        return cv2.cvtColor(restored, cv2.COLOR_RGB2GRAY if channels == 1 else cv2.COLOR_RGB2BGR)
