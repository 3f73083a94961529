"""A calibrated lens: between pixels and rays."""

import operator
import re
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array

PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "")
FISHEYE_MODELS = ("equidistant", "fisheye")
DOUBLE_SPHERE = "double_sphere"  # Usenko et al. 2018; ROS has no name for it
OFF_CENTRE = 0.08  # of an image's side; a principal point further out belongs to another size
NEWTON_STEPS = 12
NUDGE = 1e-6
RECTIFIED = re.compile(r"(?<!di)(?<!cor)rect(?!ang|il|or)|undist")  # but not direct, correct or rectangle
UNRECTIFIED = re.compile(r"(un|non|not|(?<![a-z])(no|pre|before))_?rect")


@dataclass(frozen=True, eq=False)
class Camera:
    """`matrix` is K for images of this size, with pixel centres at whole numbers. A size of 0 is unknown."""

    width: int
    height: int
    matrix: Array
    distortion: Array = field(default_factory=lambda: np.zeros(5))
    fisheye: bool = False
    double_sphere: bool = False  # `distortion` is then xi and alpha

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
        count = 2 if self.double_sphere else 4 if self.fisheye else 14
        if distortion[count:].any():
            raise InputError(f"the calibration has {len(distortion)} distortion coefficients, and its model {count}")
        distortion = np.append(distortion, np.zeros(count))[:count]
        vars(self).update(width=size[0], height=size[1], matrix=matrix, distortion=distortion)  # it is frozen

    @property
    def model(self) -> str:
        if self.double_sphere or self.fisheye:
            return DOUBLE_SPHERE if self.double_sphere else "equidistant"
        return "rational_polynomial" if self.distortion[5:].any() else "plumb_bob"

    @property
    def is_pinhole(self) -> bool:
        return not (self.fisheye or self.distortion.any())

    @property
    def parameters(self) -> Array:
        """fx, fy, cx, cy, and the distortion without the zeros that fill a pinhole's up."""
        distortion = self.distortion[:5] if self.model == "plumb_bob" else self.distortion
        return np.append(self.matrix[[0, 1, 0, 1], [0, 1, 2, 2]], distortion)

    def with_parameters(self, parameters: Array) -> "Camera":
        matrix = self.matrix.copy()
        matrix[[0, 1, 0, 1], [0, 1, 2, 2]] = parameters[:4]
        return replace(self, matrix=matrix, distortion=parameters[4:])

    def size_mismatch(self, shape: tuple[int, ...]) -> str:
        """Empty if it is for images of this shape."""
        size = f"{shape[1]}x{shape[0]}"
        if self.width or self.height:
            is_equal = (self.height, self.width) == shape[:2]
            return "" if is_equal else f"the calibration is for {self.width}x{self.height}, but the images are {size}"
        if np.abs(self.matrix[:2, 2] / shape[1::-1] - 0.5).max() < OFF_CENTRE:
            return ""
        return f"the calibration has no image_width and image_height, and its centre is not that of {size} images"

    def project(self, rays: Array) -> Array:
        """(..., 2) x / z and y / z -> (..., 2) pixels."""
        if self.double_sphere:
            xi, alpha = self.distortion
            squares = (rays**2).sum(-1, keepdims=True)
            depth = 1 + xi * np.sqrt(squares + 1)
            rays = rays / (alpha * np.sqrt(squares + depth**2) + (1 - alpha) * depth)
        elif self.fisheye:
            rays = cv2.fisheye.distortPoints(rays.reshape(-1, 1, 2), np.eye(3), self.distortion).reshape(rays.shape)
        elif self.distortion.any():
            points = np.column_stack([rays.reshape(-1, 2), np.ones(rays.size // 2)])
            rays = cv2.projectPoints(points, np.zeros(3), np.zeros(3), np.eye(3), self.distortion)[0].reshape(
                rays.shape
            )
        return rays @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def linearised(self, rays: Array) -> tuple[Array, Array]:
        """(..., 2) rays -> pixels, and (..., 2, 2) pixels per unit of ray."""
        nudged = self.project(rays[..., None, :] + NUDGE * np.eye(3, 2))
        return nudged[..., 2, :], (nudged[..., :2, :] - nudged[..., 2:, :]).swapaxes(-1, -2) / NUDGE

    def rays(self, pixels: Array) -> tuple[Array, Array]:
        """(..., 2) pixels -> rays, NaN where the model has none; and (..., 2, 2) pixels per unit of ray.

        OpenCV's `undistortPoints` stops after five slow steps, which is pixels short in a wide lens's corners.
        """
        rays = (pixels - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T
        if self.is_pinhole:
            return rays, np.broadcast_to(self.matrix[:2, :2], (*rays.shape, 2))
        for _ in range(NEWTON_STEPS):
            projected, slopes = self.linearised(rays)
            errors = pixels - projected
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
    if rectified:
        camera = Camera(info.width, info.height, p.reshape(3, 4)[:, :3])
    else:
        camera = camera_of_model(info.width, info.height, k, info.distortion_model, d)
    roi = info.roi
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    if roi.width and rectified and roi.do_rectify and d.any():
        raise InputError("a rectified region of interest has no stated origin; use the raw image topic")
    size = np.array([roi.width, roi.height] if roi.width and roi.height else [info.width, info.height]) // binning
    matrix = camera.matrix.copy()
    matrix[:2, 2] += 0.5 - np.array([roi.x_offset, roi.y_offset])
    matrix[:2] /= binning[:, None]
    matrix[:2, 2] -= 0.5
    return replace(camera, width=int(size[0]), height=int(size[1]), matrix=matrix)


def info_fields(camera: Camera) -> dict[str, Any]:
    """The fields of a CameraInfo message that describe this camera."""
    return {
        "height": camera.height,
        "width": camera.width,
        "distortion_model": camera.model,
        "d": camera.parameters[4:],
        "k": camera.matrix.flatten(),
        "r": np.eye(3).ravel(),
        "p": (camera.matrix @ np.eye(3, 4)).ravel(),
    }


def camera_of_model(width: int, height: int, matrix: Array, model: str, distortion: Any) -> Camera:
    """`model` is CameraInfo's name for the lens."""
    if model not in (*PINHOLE_MODELS, *FISHEYE_MODELS, DOUBLE_SPHERE) and np.any(distortion):
        raise InputError(f"the distortion model {model[:40]!r} is not plumb_bob, rational_polynomial or equidistant")
    return Camera(width, height, matrix, distortion, model in FISHEYE_MODELS, model == DOUBLE_SPHERE)
