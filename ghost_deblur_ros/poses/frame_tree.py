"""The robot's frames, as TF gives them. tf2_ros is not among ROS's pip wheels, and only look-ups are needed."""

import threading
from collections import deque

from ghost_deblur_ros.rigid import Pose, rotations

KEPT_SAMPLES, LONGEST_GAP_NS, TIME_JUMP_NS = 500, 100_000_000, 10**9


class FrameTree:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fixed: dict[str, tuple[str, Pose]] = {}
        self._moving: dict[str, deque[tuple[int, str, Pose]]] = {}

    def add(self, parent: str, child: str, pose: Pose, stamp_ns: int | None = None) -> None:
        """Without a stamp, the link is fixed."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        with self._lock:
            if stamp_ns is None:
                self._fixed[child] = parent, pose
                return
            samples = self._moving.setdefault(child, deque(maxlen=KEPT_SAMPLES))
            if samples and stamp_ns < samples[-1][0] - TIME_JUMP_NS:  # a bag has looped
                samples.clear()
            samples.append((stamp_ns, parent, pose))

    def lookup(self, target: str, source: str, stamp_ns: int) -> Pose | None:
        """`source` in `target`, or None if they are not linked at that time."""
        with self._lock:
            from_source, from_target = (
                self._ancestors(source.lstrip("/"), stamp_ns),
                self._ancestors(target.lstrip("/"), stamp_ns),
            )
        common = next((frame for frame in from_source if frame in from_target), None)
        return None if common is None else from_target[common].inverse() @ from_source[common]

    def _ancestors(self, frame: str, stamp_ns: int) -> dict[str, Pose]:
        """The frame's pose in itself and in each frame above it."""
        poses = {frame: Pose()}
        while (link := self._fixed.get(frame) or self._link_at(frame, stamp_ns)) and link[0] not in poses:
            poses[link[0]] = link[1] @ poses[frame]
            frame = link[0]
        return poses

    def _link_at(self, child: str, stamp_ns: int) -> tuple[str, Pose] | None:
        near = [sample for sample in self._moving.get(child, ()) if abs(sample[0] - stamp_ns) <= LONGEST_GAP_NS]
        before = max((sample for sample in near if sample[0] <= stamp_ns), key=lambda sample: sample[0], default=None)
        after = min((sample for sample in near if sample[0] > stamp_ns), key=lambda sample: sample[0], default=None)
        if before is None or after is None:
            nearest = before or after
            return nearest[1:] if nearest else None
        step = after[2].minus(before[2]) * (stamp_ns - before[0]) / (after[0] - before[0])
        return before[1], Pose(rotations(step[3:]) @ before[2].rotation, before[2].position + step[:3])
