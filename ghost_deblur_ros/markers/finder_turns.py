"""Which rows of which frames the finder searches under a deadline. Tracks carry its places through the others."""

from itertools import count

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.markers.proposals import strips_of

EVERY_IF_SHORT = 3  # frames, when time or cores are short


class FinderTurns:
    def __init__(self) -> None:
        self.shares_a_core = False  # with the stock detectors, at its last turn, so that it delayed them
        self.markers_wait = False  # the last frame had no time for all tracked ones, so new places would only wait too
        self._turns = count()
        self._skipped = 0

    def rows(self, grey: Array, is_late: bool) -> range | None:
        """For its finest level; None if it sits this frame out."""
        if (is_late or self.markers_wait or self.shares_a_core) and self._skipped < EVERY_IF_SHORT - 1:
            self._skipped += 1
            return None
        self._skipped = 0
        strips = strips_of(grey)
        return strips[next(self._turns) % len(strips)]
