"""A node's counters and problems, for the log and for `/diagnostics`."""

import threading
import time
from collections import Counter

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

LOG_EVERY, WARN_FOR = 5.0, 3.0  # s


class Health:
    def __init__(self, node: Node) -> None:
        self.device = "CPU"
        self.counts = Counter(frames=0, skipped=0, dropped=0)
        self._node, self._lock = node, threading.Lock()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._problems: dict[str, tuple[float, str]] = {}
        self._logged: dict[str, tuple[float, str]] = {}
        self._delays: list[float] = []
        self._since = time.monotonic()

    def finished(self, arrived: float) -> None:
        with self._lock:
            self.counts["frames"] += 1
            self._delays.append(time.monotonic() - arrived)

    def warn(self, kind: str, message: str, *, repeat: bool = True) -> None:
        """Shows in diagnostics for a while. The log gets each kind at intervals, or else only when its text changes."""
        now = time.monotonic()
        with self._lock:
            self._problems[kind] = now, message
            last_time, last_message = self._logged.get(kind, (-LOG_EVERY, ""))
            if now - last_time < LOG_EVERY or (message == last_message and not repeat):
                return
            self._logged[kind] = now, message
        self._node.get_logger().warning(message)

    def publish(self, extra: dict[str, object]) -> None:
        now = time.monotonic()
        with self._lock:
            delays, self._delays, seconds, self._since = sorted(self._delays), [], now - self._since, now
            problems = [message for when, message in self._problems.values() if now - when < WARN_FOR]
            values: dict[str, object] = {
                "device": self.device,
                "rate_hz": round(len(delays) / seconds, 1),
                **self.counts,
            }
        if delays:
            values |= {
                "delay_ms": round(1000 * delays[len(delays) // 2], 1),
                "worst_delay_ms": round(1000 * delays[-1], 1),
            }
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message=" | ".join(problems) or "running",
            hardware_id=self.device,
            values=[KeyValue(key=key, value=str(value)) for key, value in (values | extra).items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
