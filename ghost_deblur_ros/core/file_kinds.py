"""Tells what a YAML or JSON file is by its keys, so that a file in the wrong place is named for what it is."""

from collections.abc import Collection
from typing import Any

from ghost_deblur_ros.core.declaration import flattened
from ghost_deblur_ros.core.errors import InputError

CALIBRATION = "a camera calibration"
CAMCHAIN = "a Kalibr camchain"
EUROC_CAMERA = "a camera's sensor.yaml"
KALIBR_TARGET = "a Kalibr target"
PARAMETERS = "a parameter file"
ROS1_TAGS = "a tags.yaml of ROS 1's apriltag_ros"
TAG_MAP = "a tag map"
WPILIB_FIELD = "a WPILib field"

# The first key that a file has tells its kind.
KIND_BY_KEY = {
    "cam0": CAMCHAIN,
    "cam1": CAMCHAIN,
    "intrinsics": EUROC_CAMERA,
    "target_type": KALIBR_TARGET,
    "standalone_tags": ROS1_TAGS,
    "tag_bundles": ROS1_TAGS,
    "field": WPILIB_FIELD,
    "tags": TAG_MAP,
    "bundles": TAG_MAP,
    "cameraIntrinsics": "a PhotonVision calibration",
    "camera_matrix": CALIBRATION,
    "cameraMatrix": CALIBRATION,
    "M1": "a stereo calibration of OpenCV",
    "value0": "a Basalt calibration",
    "Camera.type": "ORB-SLAM's settings",
    "Camera.fx": "ORB-SLAM's settings",
    "projection_parameters": "a camodocal or VINS calibration",
    "accelerometer_noise_density": "an IMU's calibration",
    "imu0": "an IMU's calibration",
    "fiducials": "a Limelight field",
    "bodies": "a TagSLAM map",
    "occupied_thresh": "an occupancy grid of Nav2",
    "tag_family": "a settings.yaml of ROS 1's apriltag_ros",
    "rosbag2_bagfile_information": "a bag's metadata",
}


def kind_of(content: dict[str, Any]) -> str:
    """Empty if it is unknown."""
    kind = next((kind for key, kind in KIND_BY_KEY.items() if key in content), "")
    return kind or (PARAMETERS if any("ros__parameters" in key for key in flattened(content)) else "")


def require_kind(content: dict[str, Any], readable: Collection[str], wanted: str) -> str:
    """Returns its kind. An unknown one passes, so that its reader can name the key at fault."""
    kind = kind_of(content)
    if kind and kind not in readable:
        raise InputError(f"it is {kind}, and {wanted}")
    return kind
