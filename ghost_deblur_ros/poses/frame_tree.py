"""The robot's frames, as TF gives them. tf2_ros is not among ROS's pip wheels, and only look-ups are needed."""

import threading
from bisect import bisect_left, insort
from operator import itemgetter

from ghost_deblur_ros.core.rigid import Pose, rotations

KEPT_SAMPLES = 500
TIME_JUMP_NS = 10**9
SAME_TIME_NS = 100_000  # stamps that have passed through a float
LONGEST_GAP_NS = 200_000_000  # between two samples of a link that has moved


class FrameTree:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fixed: dict[str, tuple[str, Pose]] = {}
        self._moving: dict[str, list[tuple[int, str, Pose]]] = {}

    def add(self, parent: str, child: str, pose: Pose, stamp_ns: int | None = None) -> None:
        """Without a stamp, the link is fixed."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        with self._lock:
            if stamp_ns is None:
                self._fixed[child] = parent, pose
                return
            samples = self._moving.setdefault(child, [])
            if samples and stamp_ns < samples[-1][0] - TIME_JUMP_NS:  # a bag has looped
                samples.clear()
            insort(samples, (stamp_ns, parent, pose), key=itemgetter(0))
            del samples[:-KEPT_SAMPLES]

    def lookup(self, target: str, source: str, stamp_ns: int | None) -> Pose | None:
        """`source` in `target`, or None if TF does not tell for that very time. No stamp takes the latest."""
        with self._lock:
            from_source = self._ancestors(source.lstrip("/"), stamp_ns)
            from_target = self._ancestors(target.lstrip("/"), stamp_ns)
        common = next((frame for frame in from_source if frame in from_target), None)
        return None if common is None else from_target[common].inverse() @ from_source[common]

    def root_of(self, frame: str) -> str:
        """The frame above it that has no parent."""
        with self._lock:
            return list(self._ancestors(frame.lstrip("/"), None))[-1]

    def _ancestors(self, frame: str, stamp_ns: int | None) -> dict[str, Pose]:
        """The frame's pose in itself and in each frame above it."""
        poses = {frame: Pose()}
        while (link := self._fixed.get(frame) or self._link_at(frame, stamp_ns)) and link[0] not in poses:
            poses[link[0]] = link[1] @ poses[frame]
            frame = link[0]
        return poses

    def _link_at(self, child: str, stamp_ns: int | None) -> tuple[str, Pose] | None:
        if not (samples := self._moving.get(child)):
            return None
        if stamp_ns is None:
            return samples[-1][1:]
        after = bisect_left(samples, stamp_ns - SAME_TIME_NS, key=itemgetter(0))
        if after < len(samples) and samples[after][0] <= stamp_ns + SAME_TIME_NS:
            return samples[after][1:]
        if not 0 < after < len(samples):
            return None
        start_ns, parent, start = samples[after - 1]
        end_ns, later_parent, end = samples[after]
        step = end.minus(start)
        if parent != later_parent or (end_ns - start_ns > LONGEST_GAP_NS and abs(step).max() > 1e-9):
            return None
        step = step * (stamp_ns - start_ns) / (end_ns - start_ns)
        return parent, Pose(rotations(step[3:]) @ start.rotation, start.position + step[:3])
