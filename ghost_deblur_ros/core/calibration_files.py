"""Reads a camera's calibration as ROS, OpenCV, Kalibr and EuRoC write it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ghost_deblur_ros.core.camera import Camera, camera_of_model
from ghost_deblur_ros.core.errors import InputError, one_line
from ghost_deblur_ros.core.file_kinds import CALIBRATION, CAMCHAIN, EUROC_CAMERA, require_kind
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.topics import base_of
from ghost_deblur_ros.core.yaml_files import MOST_BYTES, read_yaml

WANTED = "a calibration must be ROS's camera YAML, OpenCV's FileStorage or Kalibr's camchain"
# ROS's name comes first. OpenCV fixes none, so the others are those of its samples.
MATRIX_KEYS = ("camera_matrix", "cameraMatrix", "K", "mtx")
DISTORTION_KEYS = ("distortion_coefficients", "distCoeffs", "dist_coeffs", "dist_coeff", "D", "dist")
KALIBR_LENSES = {
    ("pinhole", "none"): "plumb_bob",
    ("pinhole", "radtan"): "plumb_bob",
    ("pinhole", "radial-tangential"): "plumb_bob",
    ("pinhole", "equidistant"): "equidistant",
    ("pinhole", "equi"): "equidistant",
    ("ds", "none"): "double_sphere",
}


def read_calibration(path: Path, rectified: bool = False, name: str = "") -> Camera:
    """`name` picks among a camchain's cameras: `cam1`, or its topic."""
    content = _content(path)
    try:
        kind = require_kind(content, (CALIBRATION, CAMCHAIN, EUROC_CAMERA), WANTED)
        if kind in (CAMCHAIN, EUROC_CAMERA):
            return _of_kalibr(_camera_in(content, name) if kind == CAMCHAIN else content, rectified)
        return _of_ros_or_opencv(content, rectified)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from error


def camera_in_body(path: Path, name: str = "") -> Array | None:
    """The camera's position in the frame of the IMU, if the file tells it."""
    content = _content(path)
    if "T_BS" in content:
        return _numbers(content, "T_BS", count=16).reshape(4, 4)[:3, 3]
    if "cam0" in content and "T_cam_imu" in (camera := _camera_in(content, name)):
        return np.linalg.inv(_numbers(camera, "T_cam_imu", count=16).reshape(4, 4))[:3, 3]
    return None


def _content(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".xml" or not path.is_file() or path.stat().st_size > MOST_BYTES:
        return read_yaml(path)
    try:
        entries = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML: {one_line(error)}") from error
    return {entry.tag: (entry.findtext("data") or entry.text or "").split() for entry in entries}


def _numbers(content: Mapping[str, Any], *keys: str, count: int | None = None) -> Array:
    """Under the first of these keys that is there."""
    key = next((key for key in keys if key in content), None)
    if key is None:
        raise InputError(f"'{keys[0]}' is missing")
    value = content[key]
    try:
        values = np.array(value.get("data") if isinstance(value, Mapping) else value, float).ravel()
        return values.reshape(count or len(values))
    except (TypeError, ValueError) as error:
        raise InputError(f"'{key}' must hold {count or 'only'} number(s)") from error


def _of_ros_or_opencv(content: dict[str, Any], rectified: bool) -> Camera:
    if "cameraResolution" in content:
        size = _numbers(content, "cameraResolution", count=2).tolist()
    else:
        size = [_numbers(content, key, count=1)[0] if key in content else 0 for key in ("image_width", "image_height")]
    matrix = _numbers(content, *MATRIX_KEYS, count=9)
    distortion = _numbers(content, *DISTORTION_KEYS)
    is_fisheye = "fisheye_model" in content and _numbers(content, "fisheye_model").any()
    model = "equidistant" if is_fisheye else "".join(map(str, np.ravel(content.get("distortion_model", ""))))
    if not model and "fisheye_model" not in content and len(distortion) == 4 and distortion.any():
        raise InputError("its four coefficients may be a fisheye's; add distortion_model: equidistant, or plumb_bob")
    camera = camera_of_model(int(size[0]), int(size[1]), matrix, model, distortion)
    if rectified and "projection_matrix" in content:
        projection = _numbers(content, "projection_matrix", count=12).reshape(3, 4)
        return Camera(camera.width, camera.height, projection[:, :3])
    return _unless_rectified(camera, rectified)


def _camera_in(chain: dict[str, Any], name: str) -> Mapping[str, Any]:
    cameras = {str(key): each for key, each in chain.items() if isinstance(each, Mapping) and "intrinsics" in each}
    if len(cameras) == 1:
        return next(iter(cameras.values()))
    for key, camera in cameras.items():
        if name and base_of(name).strip("/") in (key, base_of(str(camera.get("rostopic"))).strip("/")):
            return camera
    if not cameras:
        raise InputError("'intrinsics' is missing")
    problem = f"it has no camera for {name}" if name else "it has several cameras"
    raise InputError(f"{problem}; set camera.name to one of {', '.join(cameras)}")


def _of_kalibr(camera: Mapping[str, Any], rectified: bool) -> Camera:
    lens = str(camera.get("camera_model", "pinhole")), str(camera.get("distortion_model", "none"))
    if lens not in KALIBR_LENSES:
        raise InputError(
            f"its lens is Kalibr's {'-'.join(lens)[:40]}; calibrate as pinhole-radtan, pinhole-equi or ds-none"
        )
    *sphere, fx, fy, cx, cy = _numbers(camera, "intrinsics", count=6 if lens[0] == "ds" else 4)
    distortion = sphere if lens[1] == "none" else _numbers(camera, "distortion_coeffs", "distortion_coefficients")
    width, height = map(int, _numbers(camera, "resolution", count=2))
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    return _unless_rectified(camera_of_model(width, height, matrix, KALIBR_LENSES[lens], distortion), rectified)


def _unless_rectified(camera: Camera, rectified: bool) -> Camera:
    if rectified and not camera.is_pinhole:
        raise InputError("it has no projection_matrix for rectified images; use the raw ones, or set camera.images")
    return camera
