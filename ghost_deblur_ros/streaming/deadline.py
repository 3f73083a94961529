"""When a frame's markers are due. It follows the camera's period, by the steady clock: stamps may stand still."""

from collections import deque

# Shares of the period. The rest of it is left for the transport, restoration, citrus and the robot.
LEAST_SHARE = 1 / 3
MOST_SHARE = 2 / 3
TIMES_STOCK = 1.2  # between those, so that the answer comes little later than a stock node's on any machine
UNKNOWN_PERIOD = 0.5  # s; a first frame has no tracks to go by, and may be the only one
INTERVALS = 16


class Deadlines:
    def __init__(self) -> None:
        self._intervals: deque[float] = deque(maxlen=INTERVALS)
        self._last_arrival: float | None = None

    def next(self, arrived: float, max_delay: float, stock_seconds: float) -> float:
        """The deadline of the frame that has just arrived."""
        if self._last_arrival is not None:
            self._intervals.append(arrived - self._last_arrival)
        self._last_arrival = arrived
        period = self._period()
        return arrived + min(max(TIMES_STOCK * stock_seconds, LEAST_SHARE * period), MOST_SHARE * period, max_delay)

    def _period(self) -> float:
        """A mean, since frames may come in bursts; without the longest interval, which may be a pause."""
        usual = sorted(self._intervals)[:-1] or self._intervals
        return sum(usual) / len(usual) if usual else UNKNOWN_PERIOD
