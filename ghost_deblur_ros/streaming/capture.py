"""A frame on its way through the stages. They all hold this one object, so none has to find it again by its stamp."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.core.stopwatch import Stopwatch


@dataclass(eq=False)
class Capture:
    number: int
    stamp_ns: int
    arrived: float  # all times are `time.monotonic`'s
    decode: Callable[[], Frame]
    due: float = 0.0  # the markers' deadline
    answered: threading.Event = field(default_factory=threading.Event)
    restore_by: float = 0.0  # until then, a restored frame can still join the markers
    restored: Future[Array | None] | None = None  # set if the markers are to wait for the gate's word
    timed: Stopwatch = field(default_factory=Stopwatch)
    _frame: Frame | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def frame(self) -> Frame:
        """Decoded by the first stage that needs it, so that a dropped frame costs nothing."""
        with self._lock:
            self._frame = self._frame or replace(self.decode(), number=self.number)
            return self._frame

    def offer_restored(self, image: Array | None) -> None:
        """None tells the markers not to wait."""
        if self.restored and not self.restored.done():
            self.restored.set_result(image)
