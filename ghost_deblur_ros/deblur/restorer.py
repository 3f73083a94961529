"""Restores whole frames with the network and the engine that suit the machine."""

import threading
import time
from pathlib import Path
from typing import Protocol

import numpy as np

from ghost_deblur_ros.core.device import OnGpuOrCpu
from ghost_deblur_ros.core.frame import Array, check_image, is_mono, to_bgr, to_grey
from ghost_deblur_ros.deblur.checkpoint import Checkpoint, find_checkpoint
from ghost_deblur_ros.deblur.cpu_engine import CpuEngine
from ghost_deblur_ros.deblur.guide import wiener_detail

FRAME_PERIOD = 1 / 30
TIMED_RUNS = 3


class Engine(Protocol):
    description: str

    def __call__(self, image: Array) -> Array: ...


class Restorer:
    """`Restorer()(image)` takes uint8 BGR or mono of any size, and returns an array of the same shape."""

    def __init__(self, model: str | Path = "auto", device: str = "auto") -> None:
        self.model = str(model)
        self._is_automatic = self._is_on_trial = model == "auto"
        self._is_guided = False
        self._lock = threading.Lock()
        self._runner = OnGpuOrCpu(device, "the deblur network", lambda: self._on_gpu("ghost"), self._on_cpu)

    @property
    def device(self) -> str:
        return self._runner.device

    @property
    def description(self) -> str:
        return f"{self.model} on {self._runner.engine.description}"

    def __call__(self, image: Array) -> Array:
        check_image(image)
        pixels = np.dstack([to_bgr(image), wiener_detail(image)]) if self._is_guided else np.ascontiguousarray(image)
        with self._lock:
            if self._is_on_trial:
                self._runner.run(lambda engine: self._choose_model(engine, pixels))
            restored = self._runner.run(lambda engine: engine(pixels))
        return (to_grey(restored) if is_mono(image) else restored).reshape(image.shape)

    def _choose_model(self, engine: Engine, image: Array) -> None:
        """On the first frame, since only that tells the camera's size."""
        self._is_on_trial = False
        if self.device == "cuda" and not _keeps_up(engine, image):
            self._runner.engine = self._on_gpu("swift")

    def _on_gpu(self, automatic: str) -> Engine:
        return _checked_cuda_engine(self._checkpoint(automatic))

    def _on_cpu(self) -> Engine:
        return CpuEngine(self._checkpoint("swift"))

    def _checkpoint(self, automatic: str) -> Checkpoint:
        if self._is_automatic:
            self.model = automatic
        checkpoint = find_checkpoint(self.model, "restorer")
        self._is_guided = checkpoint.is_guided
        return checkpoint


def _checked_cuda_engine(checkpoint: Checkpoint) -> Engine:
    from ghost_deblur_ros.deblur.cuda_engine import CudaEngine, check_against_cpu

    engine = CudaEngine(checkpoint)
    check_against_cpu(engine, checkpoint)
    return engine


def _keeps_up(engine: Engine, image: Array) -> bool:
    engine(image)  # records the graph
    seconds = []
    for _ in range(TIMED_RUNS):
        start = time.perf_counter()
        engine(image)
        seconds.append(time.perf_counter() - start)
    return bool(np.median(seconds) < FRAME_PERIOD)
