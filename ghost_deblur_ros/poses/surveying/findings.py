"""What a user must know of a survey whose corners fit well all the same."""

from collections.abc import Iterator

import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.poses.surveying.adjustment import SHARED_PRIORS, Adjustment
from ghost_deblur_ros.poses.tag_map import Body

FOCAL_LENGTH_OFF = 0.02  # share; two walks with one camera differ by up to this
LENS_OFF = 0.015  # of the frame's height, by which the rest of the calibration moves a corner
UNDETERMINED = 0.7  # share of its prior standard deviation that is left
NOTABLE_DRIFT = 0.1  # tag sides, one standard deviation


def of_calibration(given: Camera, adjustment: Adjustment, height: int) -> Iterator[str]:
    found = adjustment.camera
    theirs = given.parameters
    ours = found.parameters
    # In the middle of the frame, since a double sphere's xi changes the scale too.
    scale = (
        float(np.linalg.det(found.linearised(np.zeros(2))[1]) / np.linalg.det(given.linearised(np.zeros(2))[1])) ** 0.5
    )
    rays = found.rays(adjustment.pixels)[0]
    moved = (given.project(rays) - theirs[2:4]) * scale + theirs[2:4] - adjustment.pixels
    shift = float(np.nanpercentile(np.linalg.norm(moved, axis=1), 99))
    problems = []
    if abs(np.log(scale)) > FOCAL_LENGTH_OFF:
        problems.append(f"its focal length is {abs(1 / scale - 1):.0%} too {'long' if scale < 1 else 'short'}")
    if shift > LENS_OFF * height:
        problems.append(f"its distortion and centre misplace corners by up to {shift:.0f} px")
    if problems:
        numbers = "fx {:.1f}, fy {:.1f}, cx {:.1f}, cy {:.1f}, distortion {:.4f}, {:.4f}".format(*ours)
        yield (
            f"the calibration is off: {', and '.join(problems)}. The footage gives {numbers}, "
            "which the map keeps and uses in its place; calibrate the camera again"
        )
    elif adjustment.lens_sigmas[0] > UNDETERMINED * SHARED_PRIORS["focal length"]:
        yield "the footage cannot check the focal length; film some tags at a slant too"


def of_drift(world: Body) -> Iterator[str]:
    (family, marker_id), tag = max(world.items(), key=lambda each: np.linalg.norm(each[1].sigma) / each[1].size)
    if (sigma := float(np.linalg.norm(tag.sigma))) > NOTABLE_DRIFT * tag.size:
        yield (
            f"the map may have drifted, which its fit cannot show: {family}:{marker_id}, "
            f"{np.linalg.norm(tag.pose.position):.1f} m from the origin, may be {2 * sigma:.2f} m off; "
            "film from further back, so that distant tags are seen together, or close a loop"
        )
