"""A calibrated lens: between pixels and rays."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.yaml_files import read_yaml

PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "")
FISHEYE_MODELS = ("equidistant", "fisheye")
PINHOLE_COEFFICIENTS = 14  # OpenCV's most
FISHEYE_COEFFICIENTS = 4
NEWTON_STEPS = 12
NUDGE = 1e-6
RECTIFIED = re.compile(r"(?<!di)(?<!cor)rect(?!ang|il|or)|undist")  # but not direct, correct or rectangle
UNRECTIFIED = re.compile(r"(un|non|not|(?<![a-z])(no|pre|before))_?rect")


@dataclass(frozen=True, eq=False)
class Camera:
    """`matrix` is K for images of this size, with pixel centres at whole numbers."""

    width: int
    height: int
    matrix: Array
    distortion: Array = field(default_factory=lambda: np.zeros(5))
    fisheye: bool = False

    def __post_init__(self) -> None:
        try:
            size = operator.index(self.width), operator.index(self.height)
            matrix = np.array(self.matrix, float).reshape(3, 3)
            distortion = np.array(self.distortion, float).ravel()
        except (TypeError, ValueError) as error:
            raise InputError("a Camera takes a whole width and height, a 3x3 matrix and a list of numbers") from error
        if not (np.isfinite(matrix).all() and np.isfinite(distortion).all()):
            raise InputError("the calibration holds numbers that are not finite")
        if matrix[0, 0] <= 0 or matrix[1, 1] <= 0:
            raise InputError("the calibration has no focal length, so the camera is not calibrated")
        if matrix[2, :2].any():
            raise InputError("the calibration's matrix must have the principal point in its last column; transpose it")
        count = FISHEYE_COEFFICIENTS if self.fisheye else PINHOLE_COEFFICIENTS
        if distortion[count:].any():
            raise InputError(f"the calibration has {len(distortion)} distortion coefficients, and its model {count}")
        distortion = np.append(distortion, np.zeros(count))[:count]
        vars(self).update(width=size[0], height=size[1], matrix=matrix, distortion=distortion)  # it is frozen

    def size_mismatch(self, shape: tuple[int, ...]) -> str:
        """Empty if it is for images of this shape."""
        if (self.height, self.width) == shape[:2]:
            return ""
        return f"the calibration is for {self.width}x{self.height}, but the images are {shape[1]}x{shape[0]}"

    def project(self, rays: Array) -> Array:
        """(..., 2) x / z and y / z -> (..., 2) pixels."""
        if self.fisheye:
            rays = cv2.fisheye.distortPoints(rays.reshape(-1, 1, 2), np.eye(3), self.distortion).reshape(rays.shape)
        elif self.distortion.any():
            points = np.column_stack([rays.reshape(-1, 2), np.ones(rays.size // 2)])
            rays = cv2.projectPoints(points, np.zeros(3), np.zeros(3), np.eye(3), self.distortion)[0].reshape(
                rays.shape
            )
        return rays @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def rays(self, pixels: Array) -> tuple[Array, Array]:
        """(..., 2) pixels -> rays, NaN where the model has none; and (..., 2, 2) pixels per unit of ray.

        OpenCV's `undistortPoints` stops after five slow steps, which is pixels short in a wide lens's corners.
        """
        rays = (pixels - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T
        if not (self.fisheye or self.distortion.any()):
            return rays, np.broadcast_to(self.matrix[:2, :2], (*rays.shape, 2))
        for _ in range(NEWTON_STEPS):
            nudged = self.project(rays[..., None, :] + NUDGE * np.eye(3, 2))
            slopes = (nudged[..., :2, :] - nudged[..., 2:, :]).swapaxes(-1, -2) / NUDGE
            errors = pixels - nudged[..., 2, :]
            invertible = np.linalg.det(slopes) > 1e-3
            if (np.abs(errors[invertible]) < 1e-4).all():
                break
            rays[invertible] += np.linalg.solve(slopes[invertible], errors[invertible][..., None])[..., 0]
        rays[~(invertible & (np.abs(errors).max(-1) < 0.01))] = np.nan
        return rays, slopes


def is_rectified(images: str, topic: str) -> bool:
    """`images` is the `camera.images` setting."""
    if images != "auto":
        return images == "rectified"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", topic).lower()
    return bool(RECTIFIED.search(words)) and not UNRECTIFIED.search(words)


def camera_from_info(info: Any, rectified: bool) -> Camera:
    """Takes a CameraInfo of ROS 2, or of ROS 1, whose matrices have capital names."""
    d, k, p = (np.array(getattr(info, name if hasattr(info, name) else name.upper()), float) for name in "dkp")
    camera = _camera(info.width, info.height, k, info.distortion_model, d, p, rectified)
    roi = info.roi
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    if roi.width and rectified and roi.do_rectify and d.any():
        raise InputError("a rectified region of interest has no stated origin; use the raw image topic")
    size = np.array([roi.width, roi.height] if roi.width and roi.height else [info.width, info.height]) // binning
    matrix = camera.matrix.copy()
    matrix[:2, 2] += 0.5 - np.array([roi.x_offset, roi.y_offset])
    matrix[:2] /= binning[:, None]
    matrix[:2, 2] -= 0.5
    return Camera(int(size[0]), int(size[1]), matrix, camera.distortion, camera.fisheye)


def info_fields(camera: Camera) -> dict[str, Any]:
    """The fields of a CameraInfo message that describe this camera."""
    pinhole = "rational_polynomial" if camera.distortion[5:].any() else "plumb_bob"
    return {
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "equidistant" if camera.fisheye else pinhole,
        "d": camera.distortion[: 5 if pinhole == "plumb_bob" else None],
        "k": camera.matrix.flatten(),
        "r": np.eye(3).ravel(),
        "p": (camera.matrix @ np.eye(3, 4)).ravel(),
    }


def camera_from_yaml(path: Path, rectified: bool) -> Camera:
    """Takes the file that ROS's camera calibration writes."""
    content = read_yaml(path)

    def numbers(key: str, count: int | None = None) -> Array:
        if key not in content:
            raise InputError(f"'{key}' is missing")
        value = content[key]
        try:
            values = np.array(value.get("data") if isinstance(value, Mapping) else value, float).ravel()
            return values.reshape(count or len(values))
        except (TypeError, ValueError) as error:
            raise InputError(f"'{key}' must hold {count or 'only'} number(s)") from error

    try:
        width, height = (int(numbers(key, 1)[0]) for key in ("image_width", "image_height"))
        k = numbers("camera_matrix", 9)
        p = numbers("projection_matrix", 12) if rectified else np.zeros(12)
        model = str(content.get("distortion_model", ""))
        return _camera(width, height, k, model, numbers("distortion_coefficients"), p, rectified)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from error


def _camera(width: int, height: int, k: Array, model: str, d: Array, p: Array, rectified: bool) -> Camera:
    if rectified:
        return Camera(width, height, p.reshape(3, 4)[:, :3])
    fisheye = model in FISHEYE_MODELS
    if not fisheye and model not in PINHOLE_MODELS and d.any():
        raise InputError(f"the distortion model {model[:40]!r} is not plumb_bob, rational_polynomial or equidistant")
    return Camera(width, height, k, d, fisheye)
