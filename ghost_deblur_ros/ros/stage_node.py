"""What every node has: one stage of the streaming core, its settings as parameters, and diagnostics."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ghost_deblur_ros.core.declaration import declared, updated
from ghost_deblur_ros.core.topics import DEFAULT_NAMESPACE
from ghost_deblur_ros.ros.parameters import declare, overridden
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.health import Health, Log
from ghost_deblur_ros.streaming.stage import Stage
from ghost_deblur_ros.streaming.stream import Stream

if TYPE_CHECKING:
    from ghost_deblur_ros.ros.calibration import Calibrations

OwnStage = TypeVar("OwnStage", bound=Stage)

QUEUE_DEPTH = 10
TF_DEPTH = 100
LATCHED = QoSProfile(depth=TF_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
POLL_PERIOD = 0.25  # s between looks at who publishes and subscribes


class StageNode(Node, Generic[OwnStage]):
    USES: tuple[str, ...] = ()  # the settings and groups that it offers as parameters

    def __init__(self, name: str, make_stage: Callable[[Settings, Log], OwnStage], **options: Any) -> None:
        options.setdefault("namespace", DEFAULT_NAMESPACE)
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        settings = overridden(self, Settings())
        self.stage = make_stage(settings, lambda message: self.get_logger().warning(message))
        used = [each for each in declared(settings) if each.name.partition(".")[0] in (*self.USES, "max_delay")]
        declare(self, used, self._change_settings)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", QUEUE_DEPTH)
        self.every(1.0, self._report)

    @property
    def settings(self) -> Settings:
        return self.stage.settings

    @property
    def health(self) -> Health:
        return self.stage.health

    def connect(self, stream: Stream, calibrations: "Calibrations") -> None:
        """Opens its topics. `stream` holds the stages of this process; the others are reached over DDS."""
        raise NotImplementedError

    def camera_topic(self, name: str = "image") -> str:
        """As in image_transport, the camera's topic may itself be remapped."""
        return str(self.resolve_topic_name(self.resolve_topic_name(name)))

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """By the steady clock, which also runs while simulated time stands still."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def optional_messages(self, package: str, output: str) -> ModuleType | None:
        try:
            return import_module(f"{package}.msg")
        except ImportError:
            self.get_logger().info(f"{package} is not installed, so {output} is off")
            return None

    def more_diagnostics(self) -> dict[str, object]:
        return {}

    def _change_settings(self, changes: dict[str, Any]) -> None:
        self.stage.settings = updated(self.settings, changes)

    def _report(self) -> None:
        self.stage.check()
        problems, values = self.health.report()
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message=" | ".join(problems) or "running",
            hardware_id=self.health.device,
            values=[KeyValue(key=key, value=str(value)) for key, value in (values | self.more_diagnostics()).items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)
