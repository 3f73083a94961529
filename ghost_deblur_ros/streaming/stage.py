"""What every stage has: settings that may change while it runs, one worker, and its health."""

from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.health import Health, Log
from ghost_deblur_ros.streaming.scheduling import Priority
from ghost_deblur_ros.streaming.worker import Worker


class Stage:
    OVERLOAD_CURE = "lower the camera's rate or size"
    QUEUE_SHARE = 1.0  # of max_delay: a frame that has queued this long is dropped, if a newer one waits too

    def __init__(self, name: str, settings: Settings, log: Log) -> None:
        self.name = name
        self.settings = settings
        self.health = Health(log)
        self.worker = self.new_worker()

    @property
    def is_idle(self) -> bool:
        return self.worker.is_idle

    def new_worker(self) -> Worker:
        return Worker(self.name, lambda: self.QUEUE_SHARE * self.settings.max_delay, self.health.skip)

    def background_priority(self, device: str = "cpu") -> Priority:
        """For a stage that gets only the time that the markers leave. One that waits for a GPU takes none of it."""
        return Priority.IDLE if self.settings.priority == "markers" and device == "cpu" else Priority.NORMAL

    def check(self) -> None:
        """To be called every second: brings `health` up to date."""
        if dropped := self.worker.dropped:
            self.worker.dropped -= dropped
            self.health.counts["dropped"] += dropped
            if self.OVERLOAD_CURE:
                self.health.warn("overload", f"overloaded: dropped {dropped} frames in a second; {self.OVERLOAD_CURE}")
