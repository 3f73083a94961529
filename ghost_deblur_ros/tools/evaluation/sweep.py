"""What each share of restored frames would gain: a sample of the frames is tried both ways."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.gate.gate import Verdict
from ghost_deblur_ros.pipeline import marker_detector
from ghost_deblur_ros.settings import Settings

MOST_FRAMES = 100


@dataclass(frozen=True)
class Curve:
    """Entry i is for restoring the i most blurred of the sampled frames."""

    relative_sharpness: Array  # of those frames, ascending; the gate restores those under 1
    ours: Array  # markers found
    whole_frames_alone: Array  # the same without the second look
    stock: int

    @property
    def at_gate(self) -> int:
        return int(np.searchsorted(self.relative_sharpness, 1))


class Sweep:
    def __init__(self, settings: Settings, frame_count: int) -> None:
        self._every = frame_count // MOST_FRAMES + 1
        self._detector = marker_detector(settings)
        self._rows: list[list[float]] = []

    def add(self, number: int, raw: Array, verdict: Verdict, restored: Callable[[], Array]) -> None:
        if number % self._every or len(self._rows) == MOST_FRAMES:
            return
        (passed, stock), (helped, stock_helped) = self._detector.counts_by_witness(raw, restored())
        self._rows.append([verdict.sharpness / verdict.threshold, passed, helped, stock, stock_helped])

    def curve(self) -> Curve:
        sharpness, passed, restored, stock, stock_restored = np.reshape(sorted(self._rows), (-1, 5)).T
        return Curve(
            sharpness,
            passed.sum() + np.append(0, (restored - passed).cumsum()),
            stock.sum() + np.append(0, (stock_restored - stock).cumsum()),
            int(stock.sum()),
        )
