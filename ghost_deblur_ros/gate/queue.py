"""The one queue that frames leave by: in arrival order, restored if the answer comes in time, otherwise raw."""

from collections import Counter, deque
from dataclasses import dataclass, field

from ghost_deblur_ros.frame import Frame

FORGET_AFTER = 1.0  # s past its deadline; until then a request takes up room, since it may still be in work
SLOW_SHARE, REST = 0.3, 3.0  # of max_delay; in restorations' times


@dataclass(eq=False)
class Entry:
    """One frame, or the two of a stereo pair."""

    frames: list[Frame]
    arrived: float
    deadline: float | None = None  # set if it was sent for restoration
    sent: float = 0.0
    answers: dict[int, Frame] = field(default_factory=dict)

    @property
    def answered(self) -> bool:
        return len(self.answers) == len(self.frames)

    @property
    def best_frames(self) -> list[Frame]:
        return [self.answers[eye] for eye in range(len(self.frames))] if self.answered else self.frames


class RestorationQueue:
    """Holds no clock and no lock: the caller passes the time, from one thread."""

    def __init__(self) -> None:
        self.counts = Counter(restored=0, no_room=0, late=0)
        self._waiting: deque[Entry] = deque()
        self._requests: deque[Entry] = deque()
        self._work_time, self._last_answer = 0.0, 0.0
        self._arrivals: deque[float] = deque(maxlen=8)

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    def add(self, entry: Entry, blurred: bool, max_delay: float, now: float) -> bool:
        """Says whether to send the entry for restoration."""
        while self._requests and now > (self._requests[0].deadline or 0) + FORGET_AFTER:
            self._requests.popleft()
        time_left = entry.arrived + max_delay - now
        self._arrivals.append(entry.arrived)
        room = self._room(time_left, max_delay, now)
        # Answers are matched by header, and some cameras stamp every frame alike.
        header_is_new = all(
            each.frames[0].header != entry.frames[0].header for each in (*self._waiting, *self._requests)
        )
        if blurred and time_left > 0 and len(self._requests) < room and header_is_new:
            entry.deadline, entry.sent = entry.arrived + max_delay, now
            self._requests.append(entry)
        elif blurred:
            self.counts["no_room"] += 1
        self._waiting.append(entry)
        return entry.deadline is not None

    def _room(self, time_left: float, max_delay: float, now: float) -> int:
        """Every frame behind a restoration waits for it. So one that is slow, and slower than the camera, is rare."""
        period = (self._arrivals[-1] - self._arrivals[0]) / max(len(self._arrivals) - 1, 1)
        if self._work_time > max(SLOW_SHARE * max_delay, period):
            return int(now > self._last_answer + REST * min(self._work_time, max_delay))
        return 2 if 2.5 * self._work_time < time_left else 1  # a second request must not wait itself late

    def answer(self, frame: Frame, eye: int, now: float) -> None:
        for position, entry in enumerate(self._requests):
            if entry.frames[eye].header == frame.header and entry.frames[eye].image.shape == frame.image.shape:
                entry.answers[eye] = frame
                if entry.answered:
                    self._work_time, self._last_answer = now - max(entry.sent, self._last_answer), now
                    for _ in range(position + 1):  # answers come in order, so earlier requests are lost
                        self._requests.popleft()
                return

    def release(self, now: float) -> list[Entry]:
        released = []
        while self._waiting and self.time_to_wait(now) == 0:
            released.append(entry := self._waiting.popleft())
            if entry.deadline is not None:
                self.counts["restored" if entry.answered else "late"] += 1
        return released

    def time_to_wait(self, now: float) -> float | None:
        """Until the first entry may leave; None if there is none."""
        if not self._waiting:
            return None
        first = self._waiting[0]
        return 0 if first.deadline is None or first.answered else max(first.deadline - now, 0)
