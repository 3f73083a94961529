"""Answers each frame on `image_blurred` with its restoration on `image_deblurred`."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.pipeline import restorer_for
from ghost_deblur_ros.ros.links import Links, Receiver, Sender
from ghost_deblur_ros.ros.stage_node import StageNode
from ghost_deblur_ros.topics import eye_prefixes

FIRST_PATIENCE = 15.0  # s on one frame


class DeblurNode(StageNode):
    USES = ("model", "device", "deblur")
    OVERLOAD_CURE = "use model swift, a GPU or a smaller image"

    def __init__(self, links: Links, **options: Any) -> None:
        super().__init__("deblur", **options)
        self._restorer: Restorer | None = None
        self._patience = FIRST_PATIENCE
        if self.settings.deblur:  # whatever gate.method is, since that can change
            self._load()
        for prefix in eye_prefixes(self.settings.camera.right_topic):
            sender = Sender(self, f"{prefix}image_deblurred", links)
            Receiver(self, f"{prefix}image_blurred", links, partial(self._hear, sender))

    def _load(self) -> Restorer:
        self._restorer = restorer = restorer_for(self.worker, self.settings)
        self.health.device = restorer.description
        self.get_logger().info(f"restoring with {restorer.description}")
        return restorer

    def _hear(self, sender: Sender, frame: Frame) -> None:
        self.worker.submit(partial(self._restore, sender, frame, time.monotonic()))

    def _restore(self, sender: Sender, frame: Frame, arrived: float) -> None:
        sender.send(replace(frame, image=(self._restorer or self._load())(frame.image)))
        self.health.finished(arrived)

    def check_health(self) -> dict[str, object]:
        """A thread cannot be killed, so a hung one is left behind with its engine."""
        if (since := self.worker.busy_since) and time.monotonic() - since > max(
            self._patience, self.settings.max_delay
        ):
            self.health.warn("hung", f"one frame has taken over {self._patience:.0f} s; starting the network afresh")
            self.worker.stop(timeout=0)
            self._restorer, self.worker, self._patience = None, self.new_worker(), 2 * self._patience
        return {}
