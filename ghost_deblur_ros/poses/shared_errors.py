"""Errors that all tags of a frame share, and that therefore never average out."""

from dataclasses import dataclass, field

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.poses.lens_check import LensCheck
from ghost_deblur_ros.poses.noise import outwards
from ghost_deblur_ros.poses.shutter import Readout, row_times
from ghost_deblur_ros.poses.solver import Sighting

# One standard deviation each. The lens's are of a calibration at its best; `LensCheck` says how much worse it is.
FOCAL_LENGTH = 0.0006  # share
ASPECT = 0.0001  # share
PRINCIPAL_POINT = 0.0006  # of the way from the frame's middle to its corner
DISTORTION = 0.0006  # the same, in that corner
GROWTH = 0.05  # px by which light and ink move every edge
PRINTED_SIZE = 0.001  # share

LENS = slice(0, 6)
READOUT = 6


@dataclass
class CameraErrors:
    """What is known of one camera's errors so far."""

    lens: LensCheck = field(default_factory=LensCheck)
    readout: Readout = field(default_factory=Readout)

    def learn(self, errors: Array, covariance: Array) -> None:
        """From a fit's estimate of the `shared_errors`."""
        self.lens.add(errors[LENS], covariance[LENS, LENS])
        self.readout = self.readout.updated(errors[READOUT], covariance[READOUT, READOUT])


def shared_errors(sightings: list[Sighting], corners: Array, shape: tuple[int, ...], readout: Readout) -> Array:
    """(n, 8, 10): the pixels by which one standard deviation of each error moves the (n, 4, 2) corners."""
    reach = np.hypot(shape[0], shape[1]) / 2
    arms = corners - sightings[0].camera.matrix[:2, 2]
    squares = (arms**2).sum(2, keepdims=True) / reach**2
    times = row_times(corners, shape[0])
    has_plain_corners = np.array([each.marker.saddle_error is None for each in sightings])

    errors = np.zeros((len(corners), 4, 2, 10))
    errors[..., 0] = FOCAL_LENGTH * arms
    errors[..., 1] = ASPECT * arms * (1, -1)
    errors[..., 2:4] = PRINCIPAL_POINT * reach * np.eye(2)
    errors[..., 4] = DISTORTION * arms * squares
    errors[..., 5] = DISTORTION * arms * squares**2
    errors[..., READOUT] = readout.sigma * times * np.array([each.velocity for each in sightings])[:, None]
    errors[..., 7:9] = readout.typical * sightings[0].speed_error * times[..., None] * np.eye(2)
    errors[has_plain_corners, ..., 9] = GROWTH * outwards(corners[has_plain_corners]).reshape(-1, 4, 2)
    return errors.reshape(-1, 8, 10)
