import cv2
import numpy as np

from ghost_deblur_ros.geometry import UNIT_SQUARE
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.synthesis.drawing import paste, photograph
from ghost_deblur_ros.synthesis.leaves import dead_leaves
from ghost_deblur_ros.synthesis.trials import smeared


def background(seed=0, height=240, width=320):
    return dead_leaves(np.random.default_rng(seed), height, width)


def square(x, y, side, degrees=0.0):
    points = (UNIT_SQUARE - 0.5) @ [1, 1j] * side * np.exp(1j * np.radians(degrees))
    return np.column_stack([points.real + x, points.imag + y])


def picture_of(markers, blur=0.0, shape=(240, 320), seed=0, ground=0.3):
    """A mono picture of (family, id, outline) markers on a plain ground."""
    rng, linear = np.random.default_rng(seed), np.full((*shape, 1), ground, np.float32)
    for name, marker_id, outline in markers:
        paste(linear, family(name).pattern(marker_id), outline)
    return photograph(smeared(linear, blur, rng), rng)


def seen(camera, pose, tag_corners, marker_id=0, noise=0.0, rng=None):
    """The marker that a camera sees of (4, 3) corners in the frame that has `pose` in it."""
    points = pose.apply(tag_corners)
    corners = camera.project(points[:, :2] / points[:, 2:])
    return Marker("tag36h11", marker_id, corners + (rng.normal(0, noise, (4, 2)) if noise else 0), edge_width=2.0)


def ids(markers):
    return sorted(marker.id for marker in markers)


def degrees_between(a, b):
    return np.degrees(np.linalg.norm(cv2.Rodrigues(a.rotation @ b.rotation.T)[0]))
