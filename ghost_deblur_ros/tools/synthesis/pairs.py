"""Turns sharp photos or footage into blurred and sharp pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.labels import to_boxes
from ghost_deblur_ros.tools.synthesis import motion

Span = tuple[float, float]

LENGTH_BY_INTENSITY = (0.005, 0.06)  # shares of the diagonal
DEGREES_BY_INTENSITY = (4, 40)


@dataclass(frozen=True)
class Method:
    name: str
    intensity: Span
    length: Span | None  # px
    frames: Span

    def __call__(self, sharp: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, dict[str, float]]:
        """The blurred picture, and what was drawn for it."""
        intensity = rng.uniform(*self.intensity)
        if self.name == "rain":
            return motion.behind_raindrops(sharp, rng), {}
        if self.name == "boxes":
            degrees = float(np.interp(intensity, (0, 1), DEGREES_BY_INTENSITY))
            return motion.turned_in_boxes(sharp, to_boxes(labels, sharp.shape), degrees), {"degrees": degrees}
        usual = np.interp(intensity, (0, 1), LENGTH_BY_INTENSITY) * np.hypot(*sharp.shape[:2])
        length = rng.uniform(*self.length) if self.length else float(usual)
        drawn = {"intensity": intensity, "length": length}
        if self.name == "jitter":
            return motion.jittered(sharp, length, rng), drawn
        if self.name == "average":
            count = self.frame_count(rng)
            return motion.averaged(motion.panned(sharp, count, length, intensity, rng)), drawn | {"frames": count}
        return motion.along_trajectory(sharp, length, intensity, rng), drawn

    def frame_count(self, rng: np.random.Generator) -> int:
        """Odd, so that one frame is the middle one."""
        counts = [count for count in range(int(self.frames[0]), int(self.frames[1]) + 1) if count % 2]
        if not counts:
            raise InputError("--frames must allow an odd number, so that the sharp frame is the middle one")
        return int(rng.choice(counts))


def exposures(
    images: Iterator[Array], method: Method, rng: np.random.Generator
) -> Iterator[tuple[int, Array, Array, int]]:
    """Averages consecutive frames: the middle one's number, the blurred picture, the middle one, and their count."""
    start = 0
    while len(frames := list(islice(images, count := method.frame_count(rng)))) == count:
        if len({frame.shape for frame in frames}) > 1:
            raise InputError(f"the frames change their size after frame {start}, so they cannot be averaged")
        yield start + count // 2, motion.averaged(frames), frames[count // 2], count
        start += count
