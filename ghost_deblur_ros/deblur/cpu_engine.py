"""Runs a network on the CPU. It is compiled to ONNX once and cached; after that torch is not imported."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2

from ghost_deblur_ros import onnx_runtime
from ghost_deblur_ros.deblur import openvino_network
from ghost_deblur_ros.deblur.checkpoint import Checkpoint
from ghost_deblur_ros.files import atomic, cache_folder
from ghost_deblur_ros.frame import Array, is_mono


class CpuNetwork:
    """uint8 (n, h, w, c) -> the network's output, channels last."""

    def __init__(self, checkpoint: Checkpoint, *, cached: bool = True, threads: int | None = None) -> None:
        self._threads = threads
        self._traits, path = checkpoint.traits, _cache_path(checkpoint)
        if cached and path.is_file():
            with suppress(Exception):  # a damaged entry is compiled again
                self._open(path)
                return
        from ghost_deblur_ros.deblur.export import compiled

        graph = compiled(checkpoint)
        if cached:
            with suppress(OSError), atomic(path) as partial:  # a read-only system compiles at every start
                partial.write_bytes(graph)
        self._open(graph)

    def __call__(self, pixels: Array) -> Array:
        return self._run(pixels)

    def _open(self, graph: Path | bytes) -> None:
        self._run: Callable[[Array], Array]
        if not self._traits.int8_on_cpu and openvino_network.is_installed():
            self._run = network = openvino_network.OpenVinoNetwork(graph, exact=self._traits.exact)
            self.description = network.description
        else:
            session = onnx_runtime.open_session(graph, threads=self._threads)
            self._run = lambda pixels: session.run(None, {"pixels": pixels})[0]
            self.description = f"ONNX Runtime, {'int8' if self._traits.int8_on_cpu else 'float32'}"


class CpuEngine:
    def __init__(self, checkpoint: Checkpoint, *, cached: bool = True) -> None:
        self._network, self._multiple = CpuNetwork(checkpoint, cached=cached), checkpoint.traits.side_multiple
        self.description = f"CPU, {self._network.description}"

    def __call__(self, image: Array) -> Array:
        (height, width), mono = image.shape[:2], is_mono(image)
        rgb = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if mono else cv2.COLOR_BGR2RGB)
        rgb = cv2.copyMakeBorder(rgb, 0, -height % self._multiple, 0, -width % self._multiple, cv2.BORDER_REPLICATE)
        restored = self._network(rgb[None])[0, :height, :width]
        return cv2.cvtColor(restored, cv2.COLOR_RGB2GRAY if mono else cv2.COLOR_RGB2BGR)


def _cache_path(checkpoint: Checkpoint) -> Path:
    """Named after all that shapes the graph: the weights, the runtime and this package's own code."""
    digest, here = hashlib.sha256(onnx_runtime.VERSION.encode()), Path(__file__).parent
    for path in (checkpoint.path, *sorted(here.rglob("*.py"))):
        digest.update(path.read_bytes())
    return cache_folder() / f"{checkpoint.architecture}-{digest.hexdigest()[:24]}.onnx"
