"""Detects and counts fruit in the newest frames that it has time for."""

import gc
import time
from functools import partial

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.orchard.counting import FruitCounter, TrackedObjects
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.health import Log
from ghost_deblur_ros.streaming.outlet import Outlet
from ghost_deblur_ros.streaming.scheduling import lower_priority
from ghost_deblur_ros.streaming.stage import Stage


class CitrusStage(Stage):
    OVERLOAD_CURE = "set priority to fruit, or lower the camera's rate or citrus.detail_side"
    QUEUE_SHARE = 0.2

    def __init__(self, settings: Settings, log: Log) -> None:
        super().__init__("citrus", settings, log)
        self.results = Outlet[tuple[Frame, TrackedObjects]]()
        self._counter: FruitCounter | None = None
        if settings.citrus.model:  # the bundled one waits for its first listener, and may be absent
            self.load()

    def load(self) -> None:
        self.worker.call(self._loaded)

    def check(self) -> None:
        super().check()
        # Loading holds the markers up, so it is best done before the camera starts.
        if self._counter is None and self.results.is_wanted():
            self.worker.submit_urgent(self._loaded)

    def submit(self, frame: Frame) -> None:
        self.worker.submit(partial(self._detect, frame, time.monotonic()))

    def reset(self) -> None:
        """From the worker's thread."""
        if self._counter:
            self._counter.reset()

    def _loaded(self) -> FruitCounter:
        if self._counter is None:
            self._counter = FruitCounter(self.settings.citrus, self.settings.device)
            self.health.device = self._counter.detect.description
            gc.freeze()  # or full collections would walk the tracker's libraries, and stall a frame
            lower_priority(self.background_priority())  # its tracker runs on the CPU in any case
        return self._counter

    def _detect(self, frame: Frame, arrived: float) -> None:
        counter = self._loaded()
        counter.detect.settings = self.settings.citrus
        self.results.send((frame, counter(frame.image)))
        self.health.finished(arrived)
