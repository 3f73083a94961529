"""A camera that pans, zooms and rolls over a photo, and comes back to what it has seen."""

from collections.abc import Iterator

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.tools.synthesis import motion

# Waypoints: the view's middle as a share of its way across the photo, its zoom, and its roll in degrees.
TOURS = {
    "one way": [(0, 1, 0), (1, 1, 0)],
    "there and back twice": [(0, 1, 0), (1, 1, 0), (0, 1, 0), (1, 1, 0), (0, 1, 0)],
    "approaching": [(0, 1, 0), (0.3, 1, 0), (0.3, 1.8, 0), (0.6, 1.8, 0), (0.6, 1, 0), (1, 1, 0), (0, 1, 0)],
    "turning": [(0, 1, 0), (0.5, 1, 0), (0.5, 1.3, 30), (0.5, 1.3, -20), (1, 1, 0), (0, 1, 0)],
}
FRAMES_A_LEG = 30
FRAMES_AT_REST = 4


def toured(photo: Array, tour: str, blur: float, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Frames of the photo's height and half its width, each with the (2, 3) warp from the photo to it."""
    height, width = len(photo), photo.shape[1] // 2
    waypoints = np.array(TOURS[tour], float)
    times = (np.arange(-FRAMES_AT_REST, (len(waypoints) - 1) * FRAMES_A_LEG + FRAMES_AT_REST)) / FRAMES_A_LEG
    for way, zoom, roll in np.transpose([np.interp(times, range(len(waypoints)), each) for each in waypoints.T]):
        left = way * (photo.shape[1] - width)
        warp = cv2.getRotationMatrix2D((left + width / 2, height / 2), roll, zoom)
        warp[0, 2] -= left
        view = cv2.warpAffine(photo, warp, (width, height))
        yield motion.with_noise(motion.along_trajectory(view, blur * rng.random(), 0.2, rng), 2, rng), warp
