"""Answers every frame with its markers and poses, by a deadline."""

import math
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.records import Record, marker_record
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.pipeline import marker_detector
from ghost_deblur_ros.poses.estimator import PoseEstimator, Poses
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.capture import Capture
from ghost_deblur_ros.streaming.deadline import Deadlines
from ghost_deblur_ros.streaming.health import Log
from ghost_deblur_ros.streaming.outlet import Outlet
from ghost_deblur_ros.streaming.scheduling import Priority, lower_priority
from ghost_deblur_ros.streaming.stage import Stage


@dataclass(frozen=True)
class Detections:
    capture: Capture
    restored: bool  # whether the restored frame was among the witnesses
    markers: list[Marker]
    poses: Poses

    def record(self) -> Record:
        return {"frame": self.capture.number, "restored": self.restored, **marker_record(self.markers, self.poses)}


class MarkerStage(Stage):
    OVERLOAD_CURE = "lower the camera's rate or size, raise detector.decimate, or leave second_look.thorough off"
    QUEUE_SHARE = 0.2  # by default a frame and a half at 30 Hz: a hiccup drops nothing, and overload builds no queue

    def __init__(self, settings: Settings, log: Log) -> None:
        super().__init__("markers", settings, log)
        self.detections = Outlet[Detections]()
        self.camera_for: Callable[[tuple[int, ...]], Camera | None] = lambda shape: None
        self.poses = PoseEstimator(settings)
        self.detector = self.worker.call(partial(marker_detector, settings))
        for slow_to_import in ("scipy.optimize", "scipy.fft"):  # or their first use would stall the stream
            import_module(slow_to_import)
        self.worker.call(partial(lower_priority, Priority.NORMAL if settings.priority == "markers" else Priority.LOW))
        self.health.counts.update(markers=0, recovered=0, cut_short=0)
        self._deadlines = Deadlines()
        self._closing_time = 0.0  # s that the last frame's poses and messages took

    def schedule(self, capture: Capture) -> None:
        """Says when its markers are due, and until when a restored frame can still be searched too."""
        capture.due = self._deadlines.next(capture.arrived, self.settings.max_delay, self.detector.full_stock_seconds)
        if self.settings.second_look.thorough:
            capture.restore_by = capture.arrived + self.settings.max_delay
        else:
            capture.restore_by = capture.due - self._closing_time - self.detector.stock_seconds

    def submit(self, capture: Capture) -> None:
        self.worker.submit(partial(self._detect, capture))

    def _detect(self, capture: Capture) -> None:
        frame = capture.frame
        self.detector.settings = settings = self.settings
        joined: list[Array] = []

        def restored() -> Array | None:
            assert capture.restored
            done, _ = wait([capture.restored], max(capture.restore_by - time.monotonic(), 0))
            joined.extend(image for each in done if (image := each.result()) is not None)
            return joined[0] if joined else None

        def time_left() -> float:
            return -math.inf if self.worker.has_backlog else capture.due - self._closing_time - time.monotonic()

        witness = restored if capture.restored else None
        clock = None if settings.second_look.thorough else time_left
        markers = capture.timed("markers", self.detector, frame.image, witness, clock)

        closing = time.monotonic()
        shape = frame.image.shape
        poses = capture.timed("poses", self.poses, markers, self.camera_for(shape), shape, frame.stamp_ns)
        self.detections.send(Detections(capture, bool(joined), markers, poses))
        capture.answered.set()
        self._closing_time = time.monotonic() - closing

        recovered = sum(marker.source != "raw" for marker in markers)
        self.health.counts.update(markers=len(markers), recovered=recovered, cut_short=self.detector.was_cut_short)
        self.health.finished(capture.arrived)
