"""Restores whole frames with the network and the engine that suit the machine."""

import threading
import time
from pathlib import Path
from typing import Protocol

import numpy as np

from ghost_deblur_ros.deblur.checkpoint import Checkpoint, find_checkpoint
from ghost_deblur_ros.deblur.cpu_engine import CpuEngine
from ghost_deblur_ros.device import resolve_device
from ghost_deblur_ros.frame import Array, check_image

FRAME_PERIOD = 1 / 30


class Engine(Protocol):
    description: str

    def __call__(self, image: Array) -> Array: ...


class Restorer:
    """`Restorer()(image)` takes uint8 BGR or mono of any size, and returns an array of the same shape."""

    def __init__(self, model: str | Path = "auto", device: str = "auto") -> None:
        self.device, self._lock = resolve_device(device), threading.Lock()
        if model != "auto":
            self._load(model)
        elif self.device == "cpu":
            self._load("swift")
        else:
            self._load("ghost")
            if not _keeps_up(self._engine):
                self._load("swift")

    @property
    def description(self) -> str:
        return f"{self.model} on {self._engine.description}"

    def __call__(self, image: Array) -> Array:
        check_image(image)
        with self._lock:
            return self._engine(np.ascontiguousarray(image)).reshape(image.shape)

    def _load(self, model: str | Path) -> None:
        self.model, self._engine = str(model), _open_engine(find_checkpoint(model, "restorer"), self.device)


def _open_engine(checkpoint: Checkpoint, device: str) -> Engine:
    if device == "cpu":
        return CpuEngine(checkpoint)
    from ghost_deblur_ros.deblur.cuda_engine import CudaEngine

    return CudaEngine(checkpoint)


def _keeps_up(engine: Engine) -> bool:
    frame, seconds = np.zeros((720, 1280, 3), np.uint8), []
    for _ in range(5):
        start = time.perf_counter()
        engine(frame)
        seconds.append(time.perf_counter() - start)
    return bool(np.median(seconds[1:]) < FRAME_PERIOD)
