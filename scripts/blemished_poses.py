"""Covers a corner of each tag in real photos, or cuts the frame there, and holds its pose against the clean one."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Array, to_grey
from ghost_deblur_ros.core.spectra import GAMMA, TO_LINEAR
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.poses.estimator import Target
from ghost_deblur_ros.tools.synthesis.blemishes import screw

CHI_SQUARE_999 = 16.27  # of a position
MOST_ERROR = 0.02  # of the range
SMALLEST_SIDE = 20  # px


def views(grey: Array, marker: Marker, rng: np.random.Generator) -> Iterator[tuple[str, Array, Array]]:
    """The kind of blemish, the tag's surroundings with it, and where they start in the photo."""
    start = (marker.corners.min(0) - marker.side).clip(0).astype(int)
    end = (marker.corners.max(0) + marker.side).astype(int)
    linear = TO_LINEAR[grey[start[1] : end[1], start[0] : end[0], None]]
    screw(linear, marker.corners - start, rng)
    yield "covered corner", (255 * linear[..., 0] ** (1 / GAMMA)).round().astype(np.uint8), start
    axis = rng.integers(2)
    lost = marker.side * rng.uniform(-0.05, 0.12)
    if rng.random() < 0.5:
        start[axis] = max(marker.corners[:, axis].min() + lost, 0)
    else:
        end[axis] = marker.corners[:, axis].max() - lost + 1
    yield "frame's edge", grey[start[1] : end[1], start[0] : end[0]], start


def camera_for(image: Array, focal_length: float, centre: Array) -> Camera:
    matrix = np.array([[focal_length, 0, centre[0]], [0, focal_length, centre[1]], [0, 0, 1]])
    return Camera(image.shape[1], image.shape[0], matrix)


def verdict(clean: Target, found: list[Target], start: Array) -> str:
    for target in found:
        offset = np.linalg.norm(target.marker.corners.mean(0) + start - clean.marker.corners.mean(0))
        if target.name == clean.name and offset < clean.marker.side / 2:
            pose = target.estimate.pose
            truth = clean.estimate.pose.position
            error = pose.position - truth
            if np.linalg.norm(error) < MOST_ERROR * np.linalg.norm(truth):
                return "within 2%"
            is_inside = error @ np.linalg.solve(pose.covariance[:3, :3], error) < CHI_SQUARE_999
            return "off, but inside its ellipsoid" if is_inside else "WRONG"
    return "no pose"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of sharp photos of tags")
    parser.add_argument("--family", default="tag36h11")
    parser.add_argument("--focal-length", type=float, default=0.8, help="in widths of the photo")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pipeline = Pipeline(family=options.family, tag_size=0.1)
    rng = np.random.default_rng(options.seed)
    stamps = iter(range(0, 2**62, 10**10))  # too far apart for one pose to sway the next
    tags = []
    for grey in (to_grey(read_picture(path)) for path in pictures_in(options.photos)):
        focal_length = options.focal_length * grey.shape[1]
        centre = np.array(grey.shape[::-1]) / 2
        targets = pipeline(grey, camera_for(grey, focal_length, centre), next(stamps)).poses.targets
        clean = (each for each in targets if each.marker.source == "raw" and each.marker.side >= SMALLEST_SIDE)
        tags += [(grey, focal_length, centre, target) for target in clean]
    counts = defaultdict[str, Counter[str]](Counter)
    for index in rng.integers(len(tags), size=options.trials):
        grey, focal_length, centre, clean = tags[index]
        for kind, view, start in views(grey, clean.marker, rng):
            found = pipeline(view, camera_for(view, focal_length, centre - start), next(stamps)).poses.targets
            counts[kind][verdict(clean, found, start)] += 1
    for kind, count in counts.items():
        print(f"{kind}:", ", ".join(f"{100 * n / count.total():.1f}% {name}" for name, n in sorted(count.items())))


if __name__ == "__main__":
    main()
