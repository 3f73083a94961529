"""The marker node's geometric outputs: tag poses, TF, the robot's pose in the map, and the landing target."""

from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.core.topics import DEFAULT_NAMESPACE
from ghost_deblur_ros.io.encodings import stamp_ns
from ghost_deblur_ros.poses.estimator import Poses
from ghost_deblur_ros.poses.frame_tree import FrameTree
from ghost_deblur_ros.poses.odometry import OdometryCorrection
from ghost_deblur_ros.poses.transform_queue import TransformQueue
from ghost_deblur_ros.ros import messages
from ghost_deblur_ros.ros.optional_messages import tag_poses
from ghost_deblur_ros.ros.stage_node import LATCHED, QUEUE_DEPTH, TF_DEPTH, StageNode

ODOM_PERIOD_NS = 30_000_000
ODOM_AHEAD_NS = 200_000_000  # as AMCL's transform_tolerance, so that a look-up for now needs no extrapolation


class PoseOutputs:
    def __init__(self, node: StageNode[Any], has_world: bool) -> None:
        self._node = node
        self._settings = node.settings.map
        self._tree = FrameTree()
        namespace = node.get_namespace().strip("/")
        self._prefix = node.settings.markers.frame_prefix
        if self._prefix == "auto":
            self._prefix = "" if namespace in ("", DEFAULT_NAMESPACE) else f"{namespace}/"
        self._markers = node.create_publisher(MarkerArray, "markers", QUEUE_DEPTH)
        self._pose = node.create_publisher(PoseWithCovarianceStamped, "pose", QUEUE_DEPTH) if has_world else None
        self._landing = (
            node.create_publisher(PoseStamped, "landing_target", QUEUE_DEPTH) if self._settings.landing_target else None
        )
        self._vision = node.optional_messages("vision_msgs", "the topic `tag_poses`")
        if self._vision:
            self._tag_poses = node.create_publisher(self._vision.Detection3DArray, "tag_poses", QUEUE_DEPTH)
        self._tf2 = node.optional_messages("tf2_msgs", "TF")
        self._tf = None
        if self._tf2 and (node.settings.markers.publish_tf or self._settings.odom_frame):
            self._tf = node.create_publisher(self._tf2.TFMessage, "/tf", TF_DEPTH)
        if self._tf2 and (has_world or self._settings.landing_frame):
            node.create_subscription(self._tf2.TFMessage, "/tf", partial(self._hear_tf, False), TF_DEPTH)
            node.create_subscription(self._tf2.TFMessage, "/tf_static", partial(self._hear_tf, True), LATCHED)
        self._for_pose = TransformQueue(self._tree, self._settings.base_frame, partial(self._warn, "map.base_frame"))
        self._for_landing = TransformQueue(
            self._tree, self._settings.landing_frame, partial(self._warn, "map.landing_frame")
        )
        self._for_odom = TransformQueue(self._tree, self._settings.odom_frame, partial(self._warn, "map.odom_frame"))
        self._correction = OdometryCorrection()
        self._last_odom_ns = 0

    def publish(self, frame: Frame, poses: Poses) -> None:
        header = messages.header_of(frame)
        unique = [target for target in poses.targets if target.unique]
        if self._markers.get_subscription_count():
            self._markers.publish(messages.marker_array(header, poses.targets))
        if self._vision and self._tag_poses.get_subscription_count():
            self._tag_poses.publish(tag_poses(self._vision, header, poses.targets))
        wants_tf = self._tf and self._node.settings.markers.publish_tf and self._tf.get_subscription_count()
        if self._tf2 and self._tf and wants_tf and unique and frame.frame_id:
            transforms = [
                messages.transform_message(header, self._prefix + each.name, each.estimate.pose) for each in unique
            ]
            self._tf.publish(self._tf2.TFMessage(transforms=transforms))
        if poses.targets and not frame.frame_id:
            problem = "the images have an empty frame_id, so TF can neither place their tags nor link the camera"
            self._node.health.warn("frame_id", f"{problem}; set it in the camera's driver", repeat=False)
        if poses.world and frame.frame_id:
            self._for_pose.add(frame.frame_id, frame.stamp_ns, partial(self._publish_pose, header, poses.world.pose))
            if self._settings.odom_frame:
                correct = partial(self._correct_odometry, frame.stamp_ns, poses.world.pose)
                self._for_odom.add(frame.frame_id, frame.stamp_ns, correct)
        for target in unique:
            if target.name == self._settings.landing_target and (frame.frame_id or not self._settings.landing_frame):
                send = partial(self._publish_landing_target, header, target.estimate.pose)
                self._for_landing.add(frame.frame_id, frame.stamp_ns, send)

    def _publish_pose(self, header: Header, map_in_camera: Pose, camera_in_base: Pose) -> None:
        assert self._pose
        pose = messages.uncertain_pose_message((camera_in_base @ map_in_camera).inverse())
        in_map = Header(stamp=header.stamp, frame_id=self._settings.map_frame)
        self._pose.publish(PoseWithCovarianceStamped(header=in_map, pose=pose))

    def _correct_odometry(self, stamp: int, map_in_camera: Pose, camera_in_odom: Pose) -> None:
        self._correction.add(map_in_camera.inverse(), camera_in_odom, stamp)

    def _publish_odom_frame(self, odometry_ns: int) -> None:
        """At the odometry's own pace and by its clock, so that it goes on without tags, and without the camera."""
        odom_in_map = self._correction.odom_in_map
        if self._tf2 and self._tf and odom_in_map and abs(odometry_ns - self._last_odom_ns) >= ODOM_PERIOD_NS:
            self._last_odom_ns = odometry_ns
            header = messages.header_at(odometry_ns + ODOM_AHEAD_NS, self._settings.map_frame)
            transform = messages.transform_message(header, self._settings.odom_frame, odom_in_map)
            self._tf.publish(self._tf2.TFMessage(transforms=[transform]))

    def _publish_landing_target(self, header: Header, target: Pose, camera: Pose) -> None:
        assert self._landing
        in_frame = Header(stamp=header.stamp, frame_id=self._settings.landing_frame or header.frame_id)
        self._landing.publish(PoseStamped(header=in_frame, pose=messages.pose_message(camera @ target)))

    def _warn(self, setting: str, problem: str) -> None:
        self._node.health.warn(setting, f"{problem}, or change {setting}", repeat=False)

    def _hear_tf(self, fixed: bool, message: Any) -> None:
        for each in message.transforms:
            if pose := messages.pose_of_transform(each.transform):
                self._tree.add(
                    each.header.frame_id, each.child_frame_id, pose, None if fixed else stamp_ns(each.header)
                )
        self._for_pose.retry()
        self._for_landing.retry()
        self._for_odom.retry()
        for each in message.transforms:
            if not fixed and each.header.frame_id.lstrip("/") == self._settings.odom_frame:
                self._publish_odom_frame(stamp_ns(each.header))
