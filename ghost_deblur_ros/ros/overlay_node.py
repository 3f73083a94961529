"""Publishes `image_annotated`. It only reads the other nodes' outputs, and only while someone watches."""

import json
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.io.overlay import side_by_side
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.ros.calibration import Calibrations
from ghost_deblur_ros.ros.frame_topics import subscribe_on_demand, subscribe_to_frames
from ghost_deblur_ros.ros.messages import header_of, image_message
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.streaming.health import Log
from ghost_deblur_ros.streaming.scheduling import lower_priority
from ghost_deblur_ros.streaming.stage import Stage
from ghost_deblur_ros.streaming.stream import Stream

KEPT_FRAMES = 8
KEPT_RECORDS = 64
OLDEST_BOXES_NS = 300_000_000  # the fruit detector lags behind
JPEG_QUALITY = 75


class _OverlayStage(Stage):
    OVERLOAD_CURE = ""  # a preview may skip frames
    QUEUE_SHARE = 0.0

    def __init__(self, settings: Settings, log: Log) -> None:
        super().__init__("overlay", settings, log)
        self.worker.call(partial(lower_priority, self.background_priority()))


class OverlayNode(StageNode[_OverlayStage]):
    USES = ("preview_rate", "priority")

    def __init__(self, **options: Any) -> None:
        super().__init__("overlay", _OverlayStage, **options)
        self._blurred = deque[Frame](maxlen=KEPT_FRAMES)
        self._restored = deque[Frame](maxlen=KEPT_FRAMES)
        self._lines = deque[str](maxlen=KEPT_RECORDS)
        self._records = deque[Record](maxlen=KEPT_RECORDS)
        self._citrus_line = json.dumps({"stamp_ns": 0, "objects": []})
        self._last_preview = 0.0

    def connect(self, stream: Stream, calibrations: Calibrations) -> None:
        self._calibration = calibrations.of(self)
        self._annotated = self.create_publisher(Image, "image_annotated", 2)
        self._preview = self.create_publisher(CompressedImage, f"{self._annotated.topic_name}/compressed", 2)
        inputs = [
            partial(self.create_subscription, String, "markers_json", self._hear_markers, QUEUE_DEPTH),
            partial(self.create_subscription, String, "citrus_json", self._hear_citrus, QUEUE_DEPTH),
        ]
        if stream.gate:
            stream.gate.requests[0].connect(self._blurred.append, self._is_watched)
            stream.gate.frames[0].connect(self._hear_restored, self._is_watched)
        else:
            inputs.append(partial(subscribe_to_frames, self, "image_blurred", self._blurred.append))
            inputs.append(partial(subscribe_to_frames, self, "image_restored", self._hear_restored))
        for subscribe in inputs:
            subscribe_on_demand(self, subscribe, self._is_watched)

    def _is_watched(self) -> bool:
        return bool(self._annotated.get_subscription_count() or self._preview.get_subscription_count())

    def _hear_citrus(self, message: String) -> None:
        self._citrus_line = message.data

    def _hear_markers(self, message: String) -> None:
        self._lines.append(message.data)
        self.stage.worker.submit(self._draw_newest)

    def _hear_restored(self, frame: Frame) -> None:
        self._restored.append(frame)
        self.stage.worker.submit(self._draw_newest)

    def _draw_newest(self) -> None:
        """A frame and its markers come in either order."""
        while self._lines:
            self._records.append(json.loads(self._lines.popleft()))
        for age, record in enumerate(reversed(self._records)):
            if restored := _frame_of(record, self._restored.copy()):
                self._records = deque(list(self._records)[len(self._records) - age :], KEPT_RECORDS)
                self._draw(_frame_of(record, self._blurred.copy()) or restored, restored, record)
                return

    def _draw(self, raw: Frame, restored: Frame, record: Record) -> None:
        now = time.monotonic()
        wants_picture = self._annotated.get_subscription_count()
        is_due = now - self._last_preview >= 1 / self.settings.preview_rate
        wants_preview = is_due and self._preview.get_subscription_count()
        if not (wants_picture or wants_preview):
            return
        citrus = json.loads(self._citrus_line)
        if abs(citrus["stamp_ns"] - record["stamp_ns"]) < OLDEST_BOXES_NS:
            record["objects"] = citrus["objects"]
        _, camera, _ = self._calibration.for_images(restored.image.shape)
        picture = side_by_side(raw.image, restored.image, record, camera)
        if wants_picture:
            self._annotated.publish(image_message(replace(restored, image=picture)))
        if wants_preview:
            self._last_preview = now
            self._preview.publish(_jpeg_message(restored, picture))
        self.health.finished(now)


def _frame_of(record: Record, frames: Iterable[Frame]) -> Frame | None:
    """A frame from another process has lost its number, and has only its stamp."""
    matches = (each for each in frames if each.stamp_ns == record["stamp_ns"])
    return next((each for each in matches if each.number in (None, record["frame"])), None)


def _jpeg_message(frame: Frame, picture: Array) -> CompressedImage:
    message = CompressedImage(header=header_of(frame), format="bgr8; jpeg compressed bgr8")
    message.data.frombytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes())
    return message
