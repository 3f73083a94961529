"""Holds a result back until TF tells where the camera was at its very stamp. A gimbal's next sample comes later."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.frame_tree import FrameTree

LONGEST_WAIT = 1.2  # s; a fixed mount may be repeated on /tf only once a second


@dataclass(frozen=True)
class _Waiting:
    camera_frame: str
    stamp_ns: int
    send: Callable[[Pose], None]
    since: float


class TransformQueue:
    """For one output, whose order it keeps. `warn` is told why a result is given up."""

    def __init__(self, tree: FrameTree, target: str, warn: Callable[[str], None]) -> None:
        self._tree = tree
        self._target = target
        self._warn = warn
        self._waiting: list[_Waiting] = []
        self._lock = threading.Lock()

    def add(self, camera_frame: str, stamp_ns: int, send: Callable[[Pose], None]) -> None:
        """`send` gets the camera's pose in the target frame, which is the camera's own if it has no name."""
        if not self._target:
            send(Pose())
        elif self._tree.lookup(self._target, camera_frame, None) is None:
            problem = f"TF does not link '{self._target}' to the camera's frame '{camera_frame}'"
            self._warn(
                f"{problem}; publish the transform from '{self._target}' to '{self._tree.root_of(camera_frame)}'"
            )
        else:
            with self._lock:
                self._waiting.append(_Waiting(camera_frame, stamp_ns, send, time.monotonic()))
            self.retry()

    def retry(self) -> None:
        with self._lock:
            unanswered: list[_Waiting] = []
            for each in self._waiting:
                if camera := self._tree.lookup(self._target, each.camera_frame, each.stamp_ns):
                    self._give_up(unanswered)  # TF has passed them by
                    unanswered = []
                    each.send(camera)
                elif time.monotonic() - each.since > LONGEST_WAIT:
                    self._give_up([each])
                else:
                    unanswered.append(each)
            self._waiting = unanswered

    def _give_up(self, results: list[_Waiting]) -> None:
        if results:
            link = f"'{self._target}' to '{results[0].camera_frame}'"
            self._warn(f"TF has no samples around the frame's stamp from {link}; check its rate and its clock")
