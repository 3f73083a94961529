"""A stage's one working thread. Callbacks only enqueue, and what has waited too long is dropped and counted."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = Callable[[], object]
Made = TypeVar("Made")

MOST_JOBS, NICENESS = 32, 5


def _lower_priority() -> None:
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), NICENESS))


class Worker:
    def __init__(self, name: str, max_age: Callable[[], float], on_error: Callable[[Exception], None]) -> None:
        self.dropped = 0
        self.busy_since: float | None = None
        self.between_jobs: Callable[[], float | None] = lambda: None  # returns the most seconds to sleep
        self._max_age, self._on_error, self._running = max_age, on_error, True
        self._jobs: deque[tuple[float, Job]] = deque()
        self._urgent: deque[Job] = deque()
        self._spare: deque[Job] = deque(maxlen=2)
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        with self._changed:
            self._jobs.append((time.monotonic(), job))
            self._drop_stale()
            self._changed.notify()

    def submit_urgent(self, job: Job) -> None:
        """A short job that goes first and is never dropped."""
        with self._changed:
            self._urgent.append(job)
            self._changed.notify()

    def submit_spare(self, job: Job) -> None:
        """A job worth doing only while there is no other."""
        with self._changed:
            self._spare.append(job)
            self._changed.notify()

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._jobs or self._urgent or self.busy_since)

    @property
    def is_behind(self) -> bool:
        """Whether the next job has waited for a tenth of the time after which it would be dropped."""
        with self._changed:
            return bool(self._jobs) and time.monotonic() - self._jobs[0][0] > self._max_age() / 10

    def give_way(self, make: Callable[[], Made]) -> Made:
        """Lowers this worker's priority, and returns what `make` does, whose threads get that priority too."""
        self.submit_urgent(_lower_priority)
        with ThreadPoolExecutor(1, initializer=_lower_priority) as thread:
            return thread.submit(make).result()

    def stop(self, timeout: float | None) -> bool:
        """False if the thread is stuck in a job."""
        with self._changed:
            self._running = False
            self._changed.notify()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _drop_stale(self) -> None:
        oldest_allowed = time.monotonic() - self._max_age()
        while len(self._jobs) > MOST_JOBS or (len(self._jobs) > 1 and self._jobs[0][0] < oldest_allowed):
            self._jobs.popleft()
            self.dropped += 1

    def _next_job(self, timeout: float | None) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._urgent or self._jobs or self._spare or not self._running, timeout)
            self._drop_stale()
            self.busy_since = time.monotonic() if self._urgent or self._jobs or self._spare else None
            if self._urgent:
                return self._urgent.popleft()
            return self._jobs.popleft()[1] if self._jobs else self._spare.popleft() if self._spare else None

    def _run(self) -> None:
        while self._running:
            try:
                if (job := self._next_job(self.between_jobs())) and self._running:
                    job()
            except Exception as error:  # whatever one frame does, the next one is served
                self._on_error(error)
            self.busy_since = None
