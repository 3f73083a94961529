"""Plays frames at the camera's rate through the nodes' own queue and workers, without ROS."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ghost_deblur_ros.camera import Camera
from ghost_deblur_ros.device import resolve_device
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.gate.gate import Gate, Verdict
from ghost_deblur_ros.gate.queue import Entry, RestorationQueue
from ghost_deblur_ros.io.sources import Source
from ghost_deblur_ros.markers.detector import Glance
from ghost_deblur_ros.orchard.counting import FruitCounter
from ghost_deblur_ros.pipeline import configured_camera, marker_detector, restorer_for, restores_frames
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.result import Record, marker_record, object_record
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.stopwatch import Stopwatch
from ghost_deblur_ros.worker import Worker

Keep = Callable[[int, Record], None]  # takes a frame's number and a part of its record, from any thread


class _Passage(Entry):
    """An entry of the queue, with what the later stages need."""

    number: int
    camera: Camera | None
    timed: Stopwatch
    glance: Callable[[], Glance]


class LivePipeline:
    def __init__(self, settings: Settings, citrus: bool, keep: Keep) -> None:
        self._settings, self._keep, self._errors = settings, keep, list[Exception]()
        names = ("gate", "deblur", "markers", "citrus")
        self._workers = {name: Worker(name, lambda: settings.max_delay, self._errors.append) for name in names}
        self._gate, self._queue = Gate(settings.gate, settings.device), RestorationQueue()
        self._restore = restorer_for(self._workers["deblur"], settings) if restores_frames(settings) else None
        self._markers, self._poses, self._camera = (
            marker_detector(settings),
            PoseEstimator(settings),
            configured_camera(settings),
        )
        self._citrus = FruitCounter(settings.citrus, resolve_device(settings.device)) if citrus else None
        self._workers["gate"].between_jobs = self._release

    def play(self, source: Source) -> None:
        start = None
        try:
            for number, shot in enumerate(source.shots):
                if shot.frame:
                    start = start or self._warmed_up(shot.frame) - number / source.rate
                    time.sleep(max(start + number / source.rate - time.monotonic(), 0))
                    entry = _Passage([replace(shot.frame, frame_id=str(number))], time.monotonic())
                    entry.number, entry.camera, entry.timed = number, self._camera or shot.camera, Stopwatch()
                    self._workers["gate"].submit(partial(self._judge, entry))
            self._drain()
        finally:
            for worker in self._workers.values():
                worker.stop(timeout=None)
        if self._errors:
            raise self._errors[0]

    def _drain(self) -> None:
        """The gate comes first, so each stage has had its last frame by the time it is waited for."""
        for worker in self._workers.values():
            while not (worker.is_idle and self._queue.is_empty):
                time.sleep(0.01)
            worker.stop(timeout=None)

    def _warmed_up(self, frame: Frame) -> float:
        """A node pays for its first frame once, and a short recording would count that heavily."""
        blank = np.zeros_like(frame.image)
        self._markers.conclude(self._markers.glance(blank), self._restore(blank) if self._restore else None)
        return time.monotonic()

    def _judge(self, entry: _Passage) -> None:
        image = entry.frames[0].image
        verdict: Verdict = entry.timed("gate", self._gate, image)
        entry.glance = cache(lambda: self._markers.glance(image, verdict.sharp, self._workers["markers"].is_behind))
        if self._queue.add(entry, verdict.blurred and bool(self._restore), self._settings.max_delay, time.monotonic()):
            self._workers["deblur"].submit(partial(self._deblur, entry))
            self._workers["markers"].submit_spare(lambda: entry.glance().proposals())

    def _deblur(self, entry: _Passage) -> None:
        assert self._restore
        restored = replace(entry.frames[0], image=entry.timed("deblur", self._restore, entry.frames[0].image))
        self._workers["gate"].submit_urgent(partial(self._queue.answer, restored, 0, time.monotonic()))

    def _release(self) -> float | None:
        for entry in self._queue.release(time.monotonic()):
            assert isinstance(entry, _Passage)
            self._workers["markers"].submit(partial(self._detect, entry, entry.best_frames[0], entry.answered))
            if self._citrus:
                self._workers["citrus"].submit(partial(self._harvest, entry.number, entry.best_frames[0]))
        return self._queue.time_to_wait(time.monotonic())

    def _detect(self, entry: _Passage, frame: Frame, restored: bool) -> None:
        markers = entry.timed("markers", self._markers.conclude, entry.glance(), frame.image if restored else None)
        poses = entry.timed("poses", self._poses, markers, entry.camera, frame.image.shape, frame.stamp_ns)
        seconds = entry.timed.seconds | {"in all": time.monotonic() - entry.arrived}
        self._keep(entry.number, {"restored": restored, "seconds": seconds, **marker_record(markers, poses)})

    def _harvest(self, number: int, frame: Frame) -> None:
        assert self._citrus
        harvest = self._citrus(frame.image)
        self._keep(number, object_record(harvest.objects, harvest.counts))
