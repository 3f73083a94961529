"""Sends blurred frames for restoration while anyone has a use for that, and lets all frames out in order."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from ghost_deblur_ros.core.device import usable_cores
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.topics import eye_prefixes
from ghost_deblur_ros.gate.gate import Gate, Verdict
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.capture import Capture
from ghost_deblur_ros.streaming.health import Log
from ghost_deblur_ros.streaming.outlet import Outlet
from ghost_deblur_ros.streaming.restoration_queue import Entry, RestorationQueue
from ghost_deblur_ros.streaming.stage import Stage
from ghost_deblur_ros.streaming.stereo import StereoPairs

SLOW_CURE = "use model swift, a GPU or a smaller image"
TRIAL_PERIOD = 0.5  # s
MARKER_OVERRUN = 0.015  # s past their deadline that the markers still go first
MARKER_CORES = 2  # the stock detector's, and the second look's


class GateStage(Stage):
    """A stereo pair is restored if either frame is blurred, and leaves restored or raw together."""

    def __init__(self, settings: Settings, log: Log) -> None:
        super().__init__("gate", settings, log)
        eyes = eye_prefixes(settings.camera.right_topic)
        self.verdicts = Outlet[list[Verdict]]()
        self.requests = [Outlet[Frame]() for _ in eyes]
        self.frames = [Outlet[Frame]() for _ in eyes]
        self.has_restorer: Callable[[], bool] = lambda: False
        self.queue = RestorationQueue()
        self._gate = Gate(settings.gate, settings.device)
        self._pairs = StereoPairs(len(eyes))
        self._reported = Counter[str]()
        self._next_trial = 0.0
        self._yields = settings.priority == "markers" and usable_cores() <= MARKER_CORES
        self.health.device = self._gate.description
        self.health.counts.update(blurred=0, unpaired=0)
        self.worker.between_jobs = self._release

    @property
    def is_idle(self) -> bool:
        return self.worker.is_idle and self.queue.is_empty

    def submit(self, capture: Capture, eye: int) -> None:
        if self._may_join_markers(capture):
            capture.restored = Future()
        if captures := self._pairs.add(capture, eye):
            self.worker.submit(partial(self._judge, Entry(captures)))

    def answer(self, frame: Frame) -> None:
        self.worker.submit_urgent(partial(self.queue.answer, frame, time.monotonic()))

    def check(self) -> None:
        super().check()
        health = self.health
        if self._pairs.unpaired > health.counts["unpaired"]:
            health.counts["unpaired"] = self._pairs.unpaired
            health.warn("unpaired", "dropped a stereo frame without a partner; both cameras must give equal stamps")
        counts = self.queue.counts.copy()
        lately = counts - self._reported
        self._reported = counts
        for name, count in counts.items():
            health.counts[name] = count
        if not self._frames_are_wanted():
            return
        if lately["late"] or (lately["no_room"] and self.queue.work_time > self.settings.max_delay):
            cure = "see its diagnostics, or raise max_delay"
            health.warn("deblur", f"the deblur node does not answer within max_delay, so frames leave raw; {cure}")
        elif lately["no_room"] > lately["restored"]:
            health.warn("no_room", f"overloaded: most blurred frames leave raw; {SLOW_CURE}", repeat=False)

    def _may_join_markers(self, capture: Capture) -> bool:
        """A restorer that was too slow for that is asked only now and then, since even the verdict costs time."""
        allowed = capture.restore_by - capture.arrived
        if not (self.settings.deblur and allowed > 0 and self.queue.has_room(capture.restore_by, capture.arrived)):
            return False
        if self.queue.work_time < allowed:
            return True
        is_due = capture.arrived >= self._next_trial
        if is_due:
            self._next_trial = capture.arrived + TRIAL_PERIOD
        return is_due and not self._frames_are_wanted()  # their restorations show its speed anyway

    def _frames_are_wanted(self) -> bool:
        return any(outlet.is_wanted() for outlet in self.frames)

    def _judge(self, entry: Entry) -> None:
        left = entry.captures[0]
        if self._yields and not left.restored:
            left.answered.wait(left.due + MARKER_OVERRUN - time.monotonic())
        frames = entry.best_frames
        deadline = self._useful_until(left)
        if not ((deadline or self.verdicts.is_wanted()) and self._is_blurred(entry)):
            deadline = None
        elif deadline and not self.has_restorer():
            self.health.warn("deblur", "the deblur node is not running, so blurred frames leave raw; start it")
            deadline = None
        if self.queue.add(entry, deadline, time.monotonic()):
            for outlet, frame in zip(self.requests, frames, strict=True):
                outlet.send(frame)
        else:
            left.offer_restored(None)

    def _useful_until(self, capture: Capture) -> float | None:
        """How long a restoration of this frame would be of use to anyone."""
        if self.settings.deblur and self._frames_are_wanted():
            return capture.arrived + self.settings.max_delay
        return capture.restore_by if capture.restored else None

    def _is_blurred(self, entry: Entry) -> bool:
        self._gate.settings = self.settings.gate
        verdicts = [each.timed("gate", self._gate, each.frame.image) for each in entry.captures]
        self.verdicts.send(verdicts)
        entry.strength = max(verdict.strength for verdict in verdicts)
        blurred = entry.strength > 0
        self.health.counts["blurred"] += blurred
        return blurred

    def _release(self) -> float | None:
        for entry in self.queue.release(time.monotonic()):
            for outlet, frame in zip(self.frames, entry.best_frames, strict=True):
                outlet.send(frame)
            self.health.finished(entry.captures[0].arrived)
        return self.queue.time_to_wait(time.monotonic())
