"""Pairs the frames of two cameras. Of equal stamps, the first goes with the first."""

from collections import deque

from ghost_deblur_ros.streaming.capture import Capture

UNPAIRED_KEPT = 8  # frames of each camera


class StereoPairs:
    def __init__(self, eyes: int) -> None:
        self.unpaired = 0
        self._waiting = [deque[Capture]() for _ in range(eyes)]

    def add(self, capture: Capture, eye: int) -> list[Capture]:
        """A frame for each eye if this one completes them, and otherwise none."""
        self._waiting[eye].append(capture)
        partners = [next((each for each in own if each.stamp_ns == capture.stamp_ns), None) for own in self._waiting]
        if None in partners:
            if len(self._waiting[eye]) > UNPAIRED_KEPT:
                self._waiting[eye].popleft()
                self.unpaired += 1
            return []
        for own, partner in zip(self._waiting, partners, strict=True):
            while own.popleft() is not partner:  # an older frame would now leave out of order
                self.unpaired += 1
        return [partner for partner in partners if partner]
