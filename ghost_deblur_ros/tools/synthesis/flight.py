"""A simulated drone whose camera looks down on tags, with the true pose of every frame."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.core.geometry import overhang, scaled
from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.core.spectra import TO_LINEAR
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.poses.tag_map import Body, PlacedTag
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves
from ghost_deblur_ros.tools.synthesis.drawing import paste, photograph

Path = Callable[[float], Pose]  # the camera in the world, at a time in seconds

VGA = Camera(640, 480, np.array([[520.0, 0, 319.5], [0, 520.0, 239.5], [0, 0, 1]]))
LOOKING_DOWN = np.diag([1.0, -1.0, -1.0])
FRAME_ID = "camera_optical_frame"
FIRST_STAMP_NS = 1_700_000_000 * 10**9
RATE = 30
GROUND_PIXELS = 1000
GROUND_METRES = 3.0
GRASS = (62, 112, 96)
MARGIN = 40
MOST_SUBFRAMES = 24
WOBBLE_RATE = 1.5  # rad/s


def tag_field(rng: np.random.Generator, name: str = "tag36h11", size: float = 0.16) -> Body:
    """Twenty-eight tags scattered over the ground."""
    spots = np.array([(x, y) for y in np.arange(4) - 1.5 for x in np.arange(7) - 3]) * 0.55 + rng.uniform(
        -0.1, 0.1, (28, 2)
    )
    return {
        (name, number): PlacedTag(size, Pose(rotation_from_rpy(0, 0, rng.uniform(0, 2 * np.pi)), np.append(spot, 0)))
        for number, spot in enumerate(spots)
    }


def shaky_path(rng: np.random.Generator, shake: float = 1.0, height: float = 1.9) -> Path:
    """A slow figure of eight that starts calm. A gusty wobble then smears the image by 8 to 15 px at shake 1."""
    frequency = rng.uniform(3.6, 4.4)
    phases = rng.uniform(0, 2 * np.pi, 3)

    def pose_at(time: float) -> Pose:
        gust = shake * np.clip(2 * time - 0.4, 0, 1) * (0.86 - 0.3 * np.cos(1.9 * time))
        turned = 2 * np.pi * frequency * time
        wobble = np.array([np.sin(turned + phases[0]), np.cos(turned + phases[0]), 0.3 * np.sin(0.7 * turned)])
        wobble[:2] += 0.06 * np.sin(1.7 * turned + phases[1:])
        roll, pitch, yaw = gust * WOBBLE_RATE * wobble / (2 * np.pi * frequency)
        attitude = rotation_from_rpy(
            roll + 0.15 * np.sin(0.7 * time), pitch + 0.12 * np.sin(0.5 * time), yaw + 0.3 * np.sin(0.3 * time)
        )
        position = [0.7 * np.sin(0.45 * time), 0.25 * np.sin(0.9 * time), height * (1 + 0.12 * np.sin(0.6 * time))]
        return Pose(attitude @ LOOKING_DOWN, np.array(position))

    return pose_at


@dataclass(frozen=True)
class Flight:
    tags: Body
    path: Path
    camera: Camera = VGA  # without distortion
    exposure: float = 0.016  # s
    colour: bool = True
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def frames(self, count: int, rate: float = RATE) -> Iterator[tuple[Frame, Pose]]:
        """Each frame, and the camera's pose in the middle of its exposure."""
        ground = dead_leaves(self.rng, GROUND_PIXELS, GROUND_PIXELS, GRASS)
        ground = TO_LINEAR[ground if self.colour else ground[..., 1]]
        for number in range(count):
            time = number / rate
            image = photograph(self._exposed(ground, time), self.rng)
            yield Frame(image, FIRST_STAMP_NS + round(time * 1e9), FRAME_ID), self.path(time)

    def corners(self, pose: Pose) -> dict[tuple[str, int], Array]:
        """The true corners of the tags in front of the camera."""
        seen = {key: pose.inverse().apply(tag.corners) for key, tag in self.tags.items()}
        return {
            key: self.camera.project(points[:, :2] / points[:, 2:])
            for key, points in seen.items()
            if points[:, 2].min() > 0.02
        }

    def in_view(self, pose: Pose) -> dict[tuple[str, int], Array]:
        last = self.camera.height - 1, self.camera.width - 1
        return {key: quad for key, quad in self.corners(pose).items() if overhang(quad, last) == 0}

    def _ground_to_image(self, pose: Pose) -> Array:
        world = pose.inverse()
        return self.camera.matrix @ np.column_stack([world.rotation[:, :2], world.position])

    def _exposed(self, ground: Array, time: float) -> Array:
        """Draws the view once, a little larger, and averages it along the path that the ground takes in the image."""
        size = (self.camera.width, self.camera.height)
        middle = self.path(time)
        padding = np.array([[1, 0, MARGIN], [0, 1, MARGIN], [0, 0, 1.0]])
        to_metres = np.diag([GROUND_METRES / GROUND_PIXELS] * 2 + [1])
        to_view = padding @ self._ground_to_image(middle)
        view = cv2.warpPerspective(
            ground, to_view @ to_metres, (size[0] + 2 * MARGIN, size[1] + 2 * MARGIN), borderMode=cv2.BORDER_REFLECT
        )
        for (name, marker_id), quad in self.corners(middle).items():
            layout = family(name)
            paste(
                np.atleast_3d(view),
                layout.pattern(marker_id),
                scaled(quad, layout.cells / layout.corner_cells) + MARGIN,
            )
        turn = np.linalg.norm(self.path(time + self.exposure / 2).minus(self.path(time - self.exposure / 2))[3:])
        count = int(np.clip(turn * self.camera.matrix[0, 0], 1, MOST_SUBFRAMES))
        total = np.zeros((size[1], size[0], *view.shape[2:]), np.float32)
        for moment in time + self.exposure * ((np.arange(count) + 0.5) / count - 0.5):
            total += cv2.warpPerspective(
                view,
                self._ground_to_image(self.path(moment)) @ np.linalg.inv(to_view),
                size,
                borderMode=cv2.BORDER_REPLICATE,
            )
        return total / count


def shaky_flight(seed: int = 0, shake: float = 1.0, name: str = "tag36h11", *, colour: bool = True) -> Flight:
    rng = np.random.default_rng(seed)
    return Flight(tag_field(rng, name), shaky_path(rng, shake), colour=colour, rng=rng)
