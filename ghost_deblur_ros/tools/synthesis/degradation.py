"""The pictures of the blur discrimination paper: sharp, or under motion or Gaussian blur, and then noisy."""

import cv2
import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.tools.synthesis import motion

MOTION_LENGTHS = (5, 30)
GAUSSIAN_SIGMAS = (1, 4)


def degraded(image: Array, blurred: bool, rng: np.random.Generator, most_noise: float = 25) -> Array:
    if blurred and rng.random() < 0.5:
        image = motion.along_trajectory(image, _log_uniform(MOTION_LENGTHS, rng), 0.5 * rng.random(), rng)
    elif blurred:
        image = cv2.GaussianBlur(image, (0, 0), _log_uniform(GAUSSIAN_SIGMAS, rng))
    return motion.with_noise(image, rng.uniform(0, most_noise), rng)


def _log_uniform(span: tuple[int, int], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(span))))
