"""Answers each frame with its restoration."""

import time
from dataclasses import replace
from functools import partial

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.topics import eye_prefixes
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.gate_stage import SLOW_CURE
from ghost_deblur_ros.streaming.health import Log
from ghost_deblur_ros.streaming.outlet import Outlet
from ghost_deblur_ros.streaming.scheduling import lower_priority
from ghost_deblur_ros.streaming.stage import Stage

FIRST_PATIENCE = 15.0  # s on one frame


class DeblurStage(Stage):
    OVERLOAD_CURE = SLOW_CURE

    def __init__(self, settings: Settings, log: Log) -> None:
        super().__init__("deblur", settings, log)
        self.answers = [Outlet[Frame]() for _ in eye_prefixes(settings.camera.right_topic)]
        self._patience = FIRST_PATIENCE
        # Whatever gate.method is, since that can change.
        self.restorer = self.worker.call(self._loaded) if settings.deblur else None

    def submit(self, eye: int, frame: Frame) -> None:
        self.worker.submit(partial(self._restore, eye, frame, time.monotonic()))

    def check(self) -> None:
        """A thread cannot be killed, so a hung one is left behind with its engine."""
        super().check()
        since = self.worker.busy_since
        if since and time.monotonic() - since > max(self._patience, self.settings.max_delay):
            self.health.warn("hung", f"one frame has taken over {self._patience:.0f} s; starting the network afresh")
            self.worker.stop(timeout=0)
            self.restorer = None
            self.worker = self.new_worker()
            self._patience *= 2

    def _loaded(self) -> Restorer:
        restorer = Restorer(self.settings.model, self.settings.device)
        self._adopt(restorer)  # only now, or a busy robot would never start
        return restorer

    def _adopt(self, restorer: Restorer) -> None:
        self.health.device = restorer.description
        lower_priority(self.background_priority(restorer.device))

    def _restore(self, eye: int, frame: Frame, arrived: float) -> None:
        self.restorer = restorer = self.restorer or self._loaded()
        self.answers[eye].send(replace(frame, image=restorer(frame.image), is_restored=True))
        self.health.finished(arrived)
        if restorer.description != self.health.device:  # it has chosen another model, or left the GPU
            self._adopt(restorer)
