"""What every node of the pipeline has: its settings as parameters, one worker, and diagnostics."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ghost_deblur_ros.declaration import declared, updated
from ghost_deblur_ros.errors import described
from ghost_deblur_ros.ros.health import Health
from ghost_deblur_ros.ros.parameters import declare, take_overrides
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.topics import DEFAULT_NAMESPACE
from ghost_deblur_ros.worker import Worker

QUEUE_DEPTH, TF_DEPTH = 10, 100
LATCHED = QoSProfile(depth=TF_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StageNode(Node):
    USES: tuple[str, ...] = ()  # the settings and groups that it offers as parameters
    OVERLOAD_CURE = "lower the camera's rate or size"

    def __init__(self, name: str, **options: Any) -> None:
        options.setdefault("namespace", DEFAULT_NAMESPACE)
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.settings = updated(Settings(), take_overrides(self))
        used = [each for each in declared(self.settings) if each.name.partition(".")[0] in (*self.USES, "max_delay")]
        declare(self, used, self._change_settings)
        self.health, self.worker = Health(self), self.new_worker()
        self.every(1.0, self._report)

    def new_worker(self) -> Worker:
        return Worker(self.get_name(), lambda: self.settings.max_delay, self.skip)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """By the steady clock, which also runs while simulated time stands still."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def skip(self, error: Exception) -> None:
        self.health.counts["skipped"] += 1
        self.health.warn("skipped", f"skipped a frame: {described(error)}")

    def optional_messages(self, package: str, output: str) -> ModuleType | None:
        try:
            return import_module(f"{package}.msg")
        except ImportError:
            self.get_logger().info(f"{package} is not installed, so {output} is off")
            return None

    def check_health(self) -> dict[str, object]:
        """Called every second; returns more values for the diagnostics."""
        return {}

    def _change_settings(self, changes: dict[str, Any]) -> None:
        self.settings = updated(self.settings, changes)

    def _report(self) -> None:
        if dropped := self.worker.dropped:
            self.worker.dropped -= dropped
            self.health.counts["dropped"] += dropped
            self.health.warn("overload", f"overloaded: dropped {dropped} frames in a second; {self.OVERLOAD_CURE}")
        self.health.publish(self.check_health())
