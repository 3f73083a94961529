"""Detects and counts fruit in `image_restored`, but only while someone subscribes to a result."""

from functools import partial
from types import ModuleType
from typing import Any

from std_msgs.msg import String, UInt32
from std_srvs.srv import Trigger

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.io.records import object_record
from ghost_deblur_ros.orchard.counting import TrackedObjects
from ghost_deblur_ros.orchard.ranging import located
from ghost_deblur_ros.ros.calibration import Calibrations
from ghost_deblur_ros.ros.depth_input import DepthInput
from ghost_deblur_ros.ros.frame_topics import subscribe_on_demand, subscribe_to_frames
from ghost_deblur_ros.ros.messages import header_of, json_message
from ghost_deblur_ros.ros.optional_messages import fruit_detections, object_detections
from ghost_deblur_ros.ros.stage_node import QUEUE_DEPTH, StageNode
from ghost_deblur_ros.streaming.citrus_stage import CitrusStage
from ghost_deblur_ros.streaming.stream import Stream


class CitrusNode(StageNode[CitrusStage]):
    USES = ("citrus", "device", "priority", "camera")

    def __init__(self, **options: Any) -> None:
        super().__init__("citrus", CitrusStage, **options)

    def connect(self, stream: Stream, calibrations: Calibrations) -> None:
        self._json = self.create_publisher(String, "citrus_json", QUEUE_DEPTH)
        self._count = self.create_publisher(UInt32, "citrus_count", QUEUE_DEPTH)
        self.create_service(Trigger, "reset_citrus_count", self._hear_reset)
        outputs = [self._count]
        self._vision = self.optional_messages("vision_msgs", "the topic `citrus`")
        if self._vision:
            self._citrus = self.create_publisher(self._vision.Detection2DArray, "citrus", QUEUE_DEPTH)
            outputs.append(self._citrus)
        if self._vision and self.settings.citrus.depth_topic:
            self._calibration = calibrations.of(self)
            self._depth = DepthInput(self, self.settings.citrus.depth_topic)
            self._located = self.create_publisher(self._vision.Detection3DArray, "citrus_3d", QUEUE_DEPTH)
            outputs.append(self._located)
        self.stage.results.connect(self._publish, lambda: any(each.get_subscription_count() for each in outputs))
        if not stream.gate:
            subscribe = partial(subscribe_to_frames, self, "image_restored", self.stage.submit)
            subscribe_on_demand(self, subscribe, self.stage.results.is_wanted)

    def _hear_reset(self, _: Any, response: Any) -> Any:
        self.stage.worker.submit_urgent(self._reset)
        response.success = True
        return response

    def _reset(self) -> None:
        self.stage.reset()
        self._count.publish(UInt32(data=0))

    def _publish(self, result: tuple[Frame, TrackedObjects]) -> None:
        frame, tracked = result
        if self._vision:
            self._citrus.publish(object_detections(self._vision, header_of(frame), tracked.objects))
            if self.settings.citrus.depth_topic and self._located.get_subscription_count():
                self._publish_located(self._vision, frame, tracked)
        self._count.publish(UInt32(data=tracked.fruit))
        if self._json.get_subscription_count():
            self._json.publish(json_message(frame, object_record(tracked.objects, tracked.counts)))

    def _publish_located(self, vision: ModuleType, frame: Frame, tracked: TrackedObjects) -> None:
        _, camera, problem = self._calibration.for_images(frame.image.shape)
        try:
            if camera is None:
                raise InputError(problem)
            fruit = located(tracked.objects, frame.image.shape, self._depth.at(frame.stamp_ns), camera)
        except InputError as error:
            self.health.warn("depth", f"no fruit positions: {error}", repeat=False)
        else:
            self._located.publish(fruit_detections(vision, header_of(frame), fruit))
