"""A stage's counters and problems, for the log and for diagnostics."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable

from ghost_deblur_ros.core.errors import described

Log = Callable[[str], object]

LOG_EVERY = 5.0  # s
WARN_FOR = 3.0  # s
MOST_DELAYS = 10_000  # between two reports


class Health:
    def __init__(self, log: Log) -> None:
        self.device = "CPU"
        self.counts = Counter(frames=0, skipped=0, dropped=0)
        self.last_error: Exception | None = None
        self._log = log
        self._lock = threading.Lock()
        self._problems: dict[str, tuple[float, str]] = {}
        self._logged: dict[str, tuple[float, str]] = {}
        self._delays: deque[float] = deque(maxlen=MOST_DELAYS)
        self._since = time.monotonic()

    def finished(self, arrived: float) -> None:
        with self._lock:
            self.counts["frames"] += 1
            self._delays.append(time.monotonic() - arrived)

    def skip(self, error: Exception) -> None:
        self.last_error = error
        self.counts["skipped"] += 1
        self.warn("skipped", f"skipped a frame: {described(error)}")

    def warn(self, kind: str, message: str, *, repeat: bool = True) -> None:
        """Shows in diagnostics for a while. The log gets each kind at intervals, or else only when its text changes."""
        now = time.monotonic()
        with self._lock:
            self._problems[kind] = now, message
            last_time, last_message = self._logged.get(kind, (-LOG_EVERY, ""))
            if now - last_time < LOG_EVERY or (message == last_message and not repeat):
                return
            self._logged[kind] = now, message
        self._log(message)

    def report(self) -> tuple[list[str], dict[str, object]]:
        """The current problems, and the figures since the last report."""
        now = time.monotonic()
        with self._lock:
            delays = sorted(self._delays)
            rate = len(delays) / (now - self._since)
            self._delays.clear()
            self._since = now
            problems = [message for when, message in self._problems.values() if now - when < WARN_FOR]
            values: dict[str, object] = {"device": self.device, "rate_hz": round(rate, 1), **self.counts}
        if delays:
            values["delay_ms"] = round(1000 * delays[len(delays) // 2], 1)
            values["worst_delay_ms"] = round(1000 * delays[-1], 1)
        return problems, values
