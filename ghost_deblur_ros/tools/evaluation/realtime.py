"""Plays a source at its camera's rate through the nodes' own streaming core, and keeps what comes out."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import chain, count

import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.deblur.fading import faded
from ghost_deblur_ros.gate.gate import Gate, Verdict
from ghost_deblur_ros.io.records import Record, object_record
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.orchard.counting import TrackedObjects
from ghost_deblur_ros.pipeline import configured_camera, restores_frames
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.citrus_stage import CitrusStage
from ghost_deblur_ros.streaming.deblur_stage import DeblurStage
from ghost_deblur_ros.streaming.gate_stage import GateStage
from ghost_deblur_ros.streaming.marker_stage import Detections, MarkerStage
from ghost_deblur_ros.streaming.scheduling import prepare_process
from ghost_deblur_ros.streaming.stage import Stage
from ghost_deblur_ros.streaming.stream import Stream
from ghost_deblur_ros.tools.evaluation.runners import Outcome

READING_MARGIN = 2.0  # times what reading the last frame took


class RealTime:
    """Plays the whole source when it is made, so that the evaluation's own work slows nothing down.

    It listens to `image_restored`, as a SLAM system would, and `restored` says how a frame left there.
    """

    def __init__(self, settings: Settings, citrus: bool, source: Source) -> None:
        prepare_process()
        self._spool = sqlite3.connect("", check_same_thread=False)  # a temporary file
        self._spool.execute("CREATE TABLE parts (number, record)")
        self._lock = threading.Lock()
        self._numbers = count()
        self._configured_camera = configured_camera(settings)
        self._camera: Camera | None = None
        self._markers = MarkerStage(settings, _no_log)
        self._judge = Gate(settings.gate, settings.device)
        self._gate = GateStage(settings, _no_log)
        self._deblur = DeblurStage(settings, _no_log) if restores_frames(settings) else None
        self._citrus = CitrusStage(settings, _no_log) if citrus else None
        self.restorer = self._deblur.restorer if self._deblur else None
        self.played_rate = source.rate
        self._listen()
        self._run(source)
        self._spool.execute("CREATE INDEX by_number ON parts (number)")

    def __call__(self, frame: Frame, shot: Shot, verdict: Verdict | None = None) -> Outcome:
        record: Record = {"restored": False, "markers": [], "objects": [], "seconds": {}}
        has_objects = self._citrus is None
        for (text,) in self._spool.execute("SELECT record FROM parts WHERE number = ?", (next(self._numbers),)):
            part = json.loads(text)
            record["seconds"] |= part.pop("seconds", {})
            record |= part
            has_objects |= "objects" in part
        verdict = verdict or self._judge(frame.image)  # the live gate may have skipped this frame
        restoration = self.restorer(frame.image) if self.restorer and record["restored"] else None
        image = frame.image if restoration is None else faded(frame.image, restoration, verdict.strength)
        dropped = "in all" not in record["seconds"]
        return Outcome(record, image, verdict, restoration, dropped, has_objects)

    def _listen(self) -> None:
        self._markers.camera_for = lambda shape: self._configured_camera or self._camera
        self._markers.detections.connect(self._keep_markers)
        self._gate.frames[0].connect(self._keep_frame, wants=lambda: self._deblur)
        if self._deblur:
            self._deblur.answers[0].connect(partial(self._keep_time, self._deblur))
        if self._citrus:
            self._citrus.results.connect(self._keep_objects, wants=lambda: True)

    def _run(self, source: Source) -> None:
        stages = [stage for stage in (self._markers, self._gate, self._deblur, self._citrus) if stage]
        try:
            self._play(source, Stream(self._markers, self._gate, self._deblur, self._citrus))
            for stage in stages:  # each has had its last frame once those before it are idle
                while not stage.is_idle:
                    time.sleep(0.01)
        finally:
            for stage in stages:
                stage.worker.stop(timeout=None)
        for stage in stages:
            if stage.health.last_error:
                raise stage.health.last_error

    def _play(self, source: Source, stream: Stream) -> None:
        shots = ((number, shot.frame, shot.camera) for number, shot in enumerate(source.shots) if shot.frame)
        if (first := next(shots, None)) is None:
            return
        self._warm_up(first[1])
        rates = []
        start = reading_since = time.monotonic()
        for number, frame, camera in chain([first], shots):
            reading_time = time.monotonic() - reading_since
            due = start + (number - first[0]) / source.rate
            _sleep_until(due)
            self._camera = camera
            arrived = stream.push(_constant(frame), frame.stamp_ns).arrived
            rates.append((number - first[0] + 1) / (arrived - start + 1 / source.rate))
            _sleep_until(due + 1 / source.rate - READING_MARGIN * reading_time)  # a camera would not take a core now
            reading_since = time.monotonic()
        self.played_rate = float(np.median(rates))  # a hiccup is made up for, unless it comes at the very end

    def _warm_up(self, frame: Frame) -> None:
        """A node pays for its first frame once, and a short recording would count that heavily."""
        blank = np.zeros_like(frame.image)
        self._markers.worker.call(partial(self._markers.detector, blank))
        if self._deblur and self.restorer:
            self._deblur.worker.call(partial(self.restorer, blank))
        if self._citrus:
            self._citrus.load()

    def _keep_markers(self, found: Detections) -> None:
        capture = found.capture
        record = found.record()
        del record["restored"]
        seconds = capture.timed.seconds | {"in all": time.monotonic() - capture.arrived}
        self._keep(capture.number, record | {"seconds": seconds, "cut_short": self._markers.detector.was_cut_short})

    def _keep_frame(self, frame: Frame) -> None:
        self._keep(frame.number, {"restored": frame.is_restored})

    def _keep_time(self, deblur: Stage, frame: Frame) -> None:
        now = time.monotonic()
        self._keep(frame.number, {"seconds": {"deblur": now - (deblur.worker.busy_since or now)}})

    def _keep_objects(self, result: tuple[Frame, TrackedObjects]) -> None:
        frame, tracked = result
        self._keep(frame.number, object_record(tracked.objects, tracked.counts))

    def _keep(self, number: int | None, part: Record) -> None:
        with self._lock:
            self._spool.execute("INSERT INTO parts VALUES (?, ?)", (number, json.dumps(part)))


def _no_log(message: str) -> None:
    """The report says what went wrong."""


def _constant(frame: Frame) -> Callable[[], Frame]:
    return lambda: frame


def _sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.monotonic(), 0))
