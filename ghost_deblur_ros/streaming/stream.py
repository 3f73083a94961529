"""The wiring of one camera's stages. A process may hold any of them, and link the loose ends to other processes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.streaming.capture import Capture

if TYPE_CHECKING:  # a process loads only the libraries of its own stages
    from ghost_deblur_ros.streaming.citrus_stage import CitrusStage
    from ghost_deblur_ros.streaming.deblur_stage import DeblurStage
    from ghost_deblur_ros.streaming.gate_stage import GateStage
    from ghost_deblur_ros.streaming.marker_stage import MarkerStage


@dataclass
class Stream:
    markers: "MarkerStage | None" = None
    gate: "GateStage | None" = None
    deblur: "DeblurStage | None" = None
    citrus: "CitrusStage | None" = None
    _numbers: "count[int]" = field(default_factory=count)

    def __post_init__(self) -> None:
        if self.gate and self.deblur:
            self.gate.has_restorer = lambda: True
            for eye, (requests, answers) in enumerate(zip(self.gate.requests, self.deblur.answers, strict=True)):
                requests.connect(partial(self.deblur.submit, eye))
                answers.connect(self.gate.answer)
        if self.gate and self.citrus:
            self.gate.frames[0].connect(self.citrus.submit, self.citrus.results.is_wanted)

    def push(self, decode: Callable[[], Frame], stamp_ns: int, eye: int = 0) -> Capture:
        """Takes the camera's next frame, from one thread, and returns at once. Markers are sought in the left eye."""
        capture = Capture(next(self._numbers), stamp_ns, time.monotonic(), decode)
        markers = self.markers if eye == 0 else None
        if markers:
            markers.schedule(capture)
        if self.gate:
            self.gate.submit(capture, eye)
        if markers:
            markers.submit(capture)
        return capture
