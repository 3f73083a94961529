"""A stage's one working thread. Callbacks only enqueue, and what has waited too long is dropped and counted."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from ghost_deblur_ros.streaming.scheduling import name_thread

Job = Callable[[], object]
Value = TypeVar("Value")

MOST_JOBS = 32


class Worker:
    def __init__(self, name: str, max_age: Callable[[], float], on_error: Callable[[Exception], None]) -> None:
        self.dropped = 0
        self.busy_since: float | None = None
        self.between_jobs: Callable[[], float | None] = lambda: None  # returns the most seconds to sleep
        self._max_age = max_age
        self._on_error = on_error
        self._running = True
        self._jobs: deque[tuple[float, Job]] = deque()
        self._urgent: deque[Job] = deque()
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, args=[name], name=name, daemon=True)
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

    def call(self, job: Callable[[], Value]) -> Value:
        """Runs it on the worker's thread, and waits for its result or its error."""
        result: Future[Value] = Future()

        def run() -> None:
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)

        self.submit_urgent(run)
        return result.result()

    @property
    def has_backlog(self) -> bool:
        return bool(self._jobs)

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._jobs or self._urgent or self.busy_since)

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
            if not self._changed.wait_for(lambda: self._urgent or self._jobs or not self._running, timeout):
                return None
            if not self._running:
                return None
            self._drop_stale()
            self.busy_since = time.monotonic()
            return self._urgent.popleft() if self._urgent else self._jobs.popleft()[1]

    def _run(self, name: str) -> None:
        name_thread(name)
        while self._running:
            try:
                if job := self._next_job(self.between_jobs()):
                    job()
            except Exception as error:  # whatever one frame does, the next one is served
                self._on_error(error)
            self.busy_since = None
