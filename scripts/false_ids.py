"""Counts detections in blurred frames without markers. Every third one has squares with invalid payloads."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from tqdm import trange

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.pipeline import marker_detector
from ghost_deblur_ros.tools.synthesis.trials import trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos without markers")
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--family", default="tag36h11,aruco_6x6_250")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--blur", type=float, nargs=2, default=(0, 0.5), help="in sides of the squares")
    parser.add_argument("--hurried", action="store_true", help="search as the nodes do when time is short")
    options = parser.parse_args()
    photos = [read_picture(path) for path in pictures_in(options.photos)]
    rng = np.random.default_rng(options.seed)
    pipeline = Pipeline(family=options.family)
    found = Counter[str]()
    detect = marker_detector(pipeline.settings)
    layouts = [family(name) for name in pipeline.settings.family]
    for number in trange(options.frames, disable=None):
        photo = photos[rng.integers(len(photos))]
        scale = max(320 / photo.shape[1], 240 / photo.shape[0]) * rng.uniform(1.01, 2.5)
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        top, left = rng.integers(np.array(photo.shape[:2]) - (239, 319))
        side = np.exp(rng.uniform(np.log(16), np.log(70)))
        squares = 4 if number % 3 == 0 else 0
        blur = rng.uniform(max(options.blur[0] * side, 2), options.blur[1] * side)
        view = photo[top : top + 240, left : left + 320]
        frame = trial(view, layouts[0], side, blur, rng, count=squares, invalid_for=layouts)
        if options.hurried:
            detect.forget()  # or it would rest the places of the last, unrelated frame
            markers = detect(frame.image, time_left=lambda: 1e-6)
        else:
            markers = pipeline(frame.image).markers
        found.update(f"{marker.family} ({marker.source})" for marker in markers)
    print(f"{found.total()} detections in {options.frames} frames {dict(found) or ''}")
    sys.exit(found.total() > 0)


if __name__ == "__main__":
    main()
