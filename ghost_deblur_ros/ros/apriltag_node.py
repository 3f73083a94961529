"""Stands in for apriltag_ros's node: its name, parameters and topics, with the pipeline running behind them."""

from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from ghost_deblur_ros.core.declaration import declared, setting, suggestion, updated
from ghost_deblur_ros.ros.parameters import declare, ros_value, take_overrides
from ghost_deblur_ros.settings import LARGEST_TAG, SMALLEST_TAG, AprilTagSettings, Settings


@dataclass(frozen=True)
class TagParameters:
    ids: tuple[int, ...] = setting((), "Report only these ids.", within=(0, 2**31 - 1))
    frames: tuple[str, ...] = setting((), "One TF frame name for each id.")
    sizes: tuple[float, ...] = setting((), "One size for each id.", unit="m", within=(SMALLEST_TAG, LARGEST_TAG))


@dataclass(frozen=True)
class AprilTagRosParameters:
    image_transport: str = setting(
        "raw", "`compressed` subscribes to the image topic's compressed copy.", choices=("raw", "compressed")
    )
    qos_profile: str = setting("default", "Accepted and not needed: the camera's QoS is matched.")
    family: str = setting("36h11", "With or without `tag` in front.")
    size: float = setting(
        0.0, "Edge between a tag's corners; 0 is unknown, which gives no poses.", unit="m", within=(0, LARGEST_TAG)
    )
    pose_estimation_method: str = setting(
        "pnp", "Empty turns TF off; the other two are the same.", choices=("pnp", "homography", "")
    )
    max_hamming: int = setting(0, "Most corrected bits in a reported tag.", within=(0, 64), live=True)
    profile: bool = setting(False, "Accepted and not needed: timings are on /diagnostics.", live=True)
    tag: TagParameters = TagParameters()
    detector: AprilTagSettings = field(default_factory=AprilTagSettings)

    def as_settings(self) -> dict[str, Any]:
        return {
            "family": self.family if self.family.startswith(("tag", "aruco")) else f"tag{self.family}",
            "tag_size": self.size,
            "markers.allowed_ids": self.tag.ids,
            "markers.ids": self.tag.ids,
            "markers.frames": self.tag.frames,
            "markers.sizes": self.tag.sizes,
            "markers.publish_tf": bool(self.pose_estimation_method),
            **{each.name: each.value for each in declared(self.detector, "detector.")},
            "detector.max_hamming": self.max_hamming,
        }


class AprilTagNode(Node):
    def __init__(self) -> None:
        super().__init__("apriltag", automatically_declare_parameters_from_overrides=True)
        self.stages: list[Node] = []
        given = take_overrides(self)
        theirs = [each.name for each in declared(AprilTagRosParameters()) if each.name != "detector.max_hamming"]
        ours = [each.name for each in declared(Settings())]
        for name in given.keys() - {*theirs, *ours}:  # apriltag_ros ignores these, so files in use have some
            self.get_logger().warning(f"ignoring the unknown parameter '{name}'{suggestion(name, theirs + ours)}")
        self._own = updated(AprilTagRosParameters(), {name: given[name] for name in given.keys() & theirs})
        changes = {"camera.images": "rectified", "markers.frame_prefix": "", **self._own.as_settings()}
        if (info := self.resolve_topic_name("camera_info")) != self.resolve_topic_name("camera_info", only_expand=True):
            changes["camera.info_topic"] = info
        self._settings = updated(
            Settings(), changes | {name: given[name] for name in (given.keys() & ours) - set(theirs)}
        )
        declare(self, [each for each in declared(self._own) if each.name in theirs], self._forward)

    def stage_options(self) -> dict[str, Any]:
        """The stages live under this node's name, so that their other topics cannot clash with the user's."""
        image = self.resolve_topic_name("image_rect") + "/compressed" * (self._own.image_transport == "compressed")
        remaps = {"image": image} | {
            name: self.resolve_topic_name(name) for name in ("detections", "/tf", "/tf_static")
        }
        parameters = [Parameter(each.name, value=ros_value(each.value)) for each in declared(self._settings)]
        return {
            "namespace": self.get_fully_qualified_name(),
            "use_global_arguments": False,
            "cli_args": [
                "--ros-args",
                *(word for name, topic in remaps.items() for word in ("-r", f"{name}:={topic}")),
            ],
            "parameter_overrides": [*parameters, self.get_parameter("use_sim_time")],
        }

    def _forward(self, changes: dict[str, Any]) -> None:
        before = self._own.as_settings()
        self._own = updated(self._own, changes)
        changed = {name: value for name, value in self._own.as_settings().items() if value != before[name]}
        for stage in self.stages:
            stage.set_parameters(
                [Parameter(name, value=value) for name, value in changed.items() if stage.has_parameter(name)]
            )
