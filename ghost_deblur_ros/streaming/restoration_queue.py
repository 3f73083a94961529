"""The one queue that frames leave by: in arrival order, restored if the answer comes in time, otherwise raw."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.deblur.fading import faded
from ghost_deblur_ros.streaming.capture import Capture

FORGET_AFTER = 1.0  # s past its deadline; until then a request takes up room, since it may still be in work
REMEMBERED_REQUESTS = 64  # so that even a very late answer tells how slow the restorer is
TIME_FOR_TWO = 2.5  # restorations' times; with less, a second request might wait itself late
FIRST_GUESS = 0.02  # s for a restoration
LONGEST_REST = 30.0  # s


@dataclass(eq=False)
class Entry:
    """One frame, or the two of a stereo pair."""

    captures: list[Capture]
    deadline: float | None = None  # set if it was sent for restoration
    strength: float = 1.0  # of that restoration
    answers: dict[int, Frame] = field(default_factory=dict)  # by eye

    @property
    def is_restored(self) -> bool:
        return len(self.answers) == len(self.captures)

    @property
    def best_frames(self) -> list[Frame]:
        return [self.answers[eye] if self.is_restored else each.frame for eye, each in enumerate(self.captures)]


@dataclass(frozen=True)
class _Request:
    number: int  # of its last frame
    sent: float
    deadline: float


class RestorationQueue:
    """Holds no clock and no lock: the caller passes the time, from one thread. Any may call `has_room`."""

    def __init__(self) -> None:
        self.counts = Counter(restored=0, no_room=0, late=0)
        self.work_time = FIRST_GUESS  # s that the last restoration took
        self._waiting: deque[Entry] = deque()
        self._requests: tuple[_Request, ...] = ()
        self._last_answer = 0.0
        self._late_since: float | None = None
        self._rest_until = 0.0

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    def has_room(self, deadline: float, now: float) -> bool:
        """Whether a request would be answered by then. A restorer that is too slow is tried ever more rarely."""
        patience = max(FORGET_AFTER, 2 * self.work_time)
        in_work = sum(now < request.deadline + patience for request in self._requests)
        if in_work:
            return in_work == 1 and TIME_FOR_TWO * self.work_time < deadline - now
        return self.work_time < deadline - now or now >= self._rest_until

    def add(self, entry: Entry, deadline: float | None, now: float) -> bool:
        """`deadline` is given if the entry is worth restoring. Says whether to send it."""
        if deadline is not None and self.has_room(deadline, now):
            entry.deadline = deadline
            request = _Request(entry.captures[-1].number, now, deadline)
            self._requests = (*self._requests[1 - REMEMBERED_REQUESTS :], request)
        elif deadline is not None:
            self.counts["no_room"] += 1
        self._waiting.append(entry)
        return entry.deadline is not None

    def answer(self, frame: Frame, now: float) -> None:
        for entry in self._waiting:
            for eye, capture in enumerate(entry.captures):
                if capture.number == frame.number and capture.frame.image.shape == frame.image.shape:
                    entry.answers[eye] = replace(frame, image=faded(capture.frame.image, frame.image, entry.strength))
                    if eye == 0:
                        capture.offer_restored(frame.image)
        for position, request in enumerate(self._requests):
            if request.number == frame.number:
                self._measure(request, now)
                self._requests = self._requests[position + 1 :]  # answers come in order, so earlier ones are lost

    def release(self, now: float) -> list[Entry]:
        released = []
        while self._waiting and self.time_to_wait(now) == 0:
            released.append(entry := self._waiting.popleft())
            if entry.deadline is not None:
                self.counts["restored" if entry.is_restored else "late"] += 1
        return released

    def time_to_wait(self, now: float) -> float | None:
        """Until the first entry may leave; None if there is none."""
        if not self._waiting:
            return None
        first = self._waiting[0]
        return 0 if first.deadline is None or first.is_restored else max(first.deadline - now, 0)

    def _measure(self, request: _Request, now: float) -> None:
        """The rest after a late answer lasts as long as the answers have been late."""
        self.work_time = now - max(request.sent, self._last_answer)
        self._last_answer = now
        if now <= request.deadline:
            self._late_since = None
            return
        if self._late_since is None:
            self._late_since = request.sent
        self._rest_until = now + min(now - self._late_since, LONGEST_REST)
