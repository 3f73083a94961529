"""Stands in for apriltag_ros's node: its name, parameters and topics, with the pipeline running behind them."""

from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from ghost_deblur_ros.core.declaration import declared, setting, suggestion, updated
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.topics import TRANSPORTS, info_topic_of
from ghost_deblur_ros.ros.parameters import declare, ros_value, take_overrides
from ghost_deblur_ros.settings import LARGEST_TAG, SMALLEST_TAG, AprilTagSettings, Settings

POSE_METHODS = ("pnp", "homography")


@dataclass(frozen=True)
class TagParameters:
    ids: tuple[int, ...] = setting((), "Ids with a frame or a size of their own.", within=(0, 2**31 - 1))
    frames: tuple[str, ...] = setting((), "One TF frame name for each id; other ids are then left out.")
    sizes: tuple[float, ...] = setting((), "One size for each id.", unit="m", within=(SMALLEST_TAG, LARGEST_TAG))

    def as_settings(self) -> dict[str, Any]:
        """Of an id that is listed twice, the last entry counts."""
        place_of = {marker_id: place for place, marker_id in enumerate(self.ids)}
        settings: dict[str, Any] = {"markers.ids": list(place_of)}
        if self.frames:
            settings["markers.allowed_ids"] = self.ids
        for name, values in (("frames", self.frames), ("sizes", self.sizes)):
            if values and len(values) != len(self.ids):
                raise InputError(f"tag.{name} has {len(values)} entries, but tag.ids has {len(self.ids)}")
            settings[f"markers.{name}"] = [values[place] for place in place_of.values() if values]
        return settings


@dataclass(frozen=True)
class AprilTagRosParameters:
    image_transport: str = setting("raw", "`compressed` and `ffmpeg` take that topic; any other takes the raw one.")
    qos_profile: str = setting("default", "Accepted and not needed: the camera's QoS is matched.")
    family: str = setting("36h11", "With or without `tag` in front.")
    size: float = setting(
        0.0, "Edge between a tag's corners; 0 is unknown, which gives no poses.", unit="m", within=(0, LARGEST_TAG)
    )
    pose_estimation_method: str = setting("pnp", "`pnp` and `homography` are the same; any other turns TF off.")
    max_hamming: int = setting(0, "Most corrected bits in a reported tag.", within=(0, 64), live=True)
    profile: bool = setting(False, "Accepted and not needed: timings are on /diagnostics.", live=True)
    tag: TagParameters = TagParameters()
    detector: AprilTagSettings = field(default_factory=AprilTagSettings)

    def as_settings(self) -> dict[str, Any]:
        return {
            "family": self.family if self.family.startswith(("tag", "aruco")) else f"tag{self.family}",
            "tag_size": self.size,
            **self.tag.as_settings(),
            "markers.publish_tf": self.pose_estimation_method in POSE_METHODS,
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
        self._own = updated(AprilTagRosParameters(), _clamped({name: given[name] for name in given.keys() & theirs}))
        if (method := self._own.pose_estimation_method) not in (*POSE_METHODS, ""):
            self.get_logger().error(f"pose_estimation_method '{method}' is neither pnp nor homography, so TF is off")
        self._image = self.resolve_topic_name("image_rect")
        changes = {
            "camera.images": "rectified",
            "camera.info_topic": self.resolve_topic_name(info_topic_of(self._image)),
            "markers.frame_prefix": "",
            **self._own.as_settings(),
        }
        self._settings = updated(
            Settings(), changes | {name: given[name] for name in (given.keys() & ours) - set(theirs)}
        )
        declare(self, [each for each in declared(self._own) if each.name in theirs], self._forward)

    def remapped(self, name: str) -> str:
        """Empty unless it is."""
        topic = self.resolve_topic_name(name)
        return "" if topic == self.resolve_topic_name(name, only_expand=True) else str(topic)

    def stage_options(self) -> dict[str, Any]:
        """The stages live under this node's name, so that their other topics cannot clash with the user's."""
        transport = self._own.image_transport
        topics = {name: name for name in ("detections", "/tf", "/tf_static")}
        topics["image"] = f"{self._image}/{transport}" if transport in TRANSPORTS else self._image
        remaps = {name: self.resolve_topic_name(topic) for name, topic in topics.items()}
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
        self._own = updated(self._own, _clamped(changes))
        changed = {name: value for name, value in self._own.as_settings().items() if value != before[name]}
        for stage in self.stages:
            stage.set_parameters(
                [Parameter(name, value=value) for name, value in changed.items() if stage.has_parameter(name)]
            )


def _clamped(given: dict[str, Any]) -> dict[str, Any]:
    """apriltag_ros takes any number for these. A `decimate` under 1, say, means 1 to the library."""
    clamped = dict(given)
    for each in declared(AprilTagRosParameters()):
        if each.rule.live and each.rule.within and type(given.get(each.name)) in (int, float):
            least, most = each.rule.within
            clamped[each.name] = min(max(given[each.name], least), most)
    return clamped
