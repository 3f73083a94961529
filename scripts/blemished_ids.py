"""Counts wrong ids on markers under a shadow stripe, a glare spot or a finger."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.tools.synthesis.blemishes import finger, glare, shadow
from ghost_deblur_ros.tools.synthesis.trials import Trial, trial

SIZE = 320, 240


def trials(photos: list[Array], name: str, frames: int, seed: int, blurs: tuple[float, float]) -> Iterator[Trial]:
    for number in range(frames):
        rng = np.random.default_rng([seed, number])
        view = cv2.resize(photos[rng.integers(len(photos))], SIZE, interpolation=cv2.INTER_AREA)
        side = rng.uniform(30, 110)
        blur = side * rng.uniform(*blurs) if number % 2 or blurs[0] else 0
        yield trial(view, family(name), side, blur, rng, count=1, blemish=(shadow, glare, finger)[number % 3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos without markers")
    parser.add_argument("families", nargs="+")
    parser.add_argument("--frames", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--blur", type=float, nargs=2, default=(0, 0.25), help="in sides; from 0, half are sharp")
    options = parser.parse_args()
    photos = [read_picture(path) for path in pictures_in(options.photos)]
    for name in options.families:
        pipeline = Pipeline(family=name)
        counts = Counter[str]()
        for frame in trials(photos, name, options.frames, options.seed, options.blur):
            for marker in pipeline(frame.image).markers:
                finder = "also by the stock detector" if marker.source == "raw" else "by us alone"
                counts[f"{'right' if marker.id == frame.truth[0][0] else 'wrong'} {finder}"] += 1
        print(f"{name}, {options.frames} frames:", ", ".join(f"{n} {kind}" for kind, n in sorted(counts.items())))


if __name__ == "__main__":
    main()
