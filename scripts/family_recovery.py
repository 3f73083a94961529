"""Prints the share of each family's synthetic markers that is found under blur, beside the stock detector's."""

import argparse
from pathlib import Path

import numpy as np

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.libapriltag import APRILGRID, FAMILY_NAMES
from ghost_deblur_ros.tools.evaluation.scoring import Score
from ghost_deblur_ros.tools.synthesis.trials import trial

PRINTED_SIDES = 28, 90  # px


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of backgrounds")
    parser.add_argument("--blur", type=float, nargs=2, default=(0.04, 0.34), help="in sides of the printed square")
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--params-file", type=Path)
    options = parser.parse_args()
    photos = [read_picture(path) for path in pictures_in(options.photos)[: options.frames]]
    for name in (each for each in FAMILY_NAMES if each != APRILGRID):
        layout = family(name)
        rng = np.random.default_rng(0)
        pipelines = [Pipeline(options.params_file, family=name, deblur=deblur) for deblur in (False, True)]
        stock, ours = scores = Score(), Score()
        for photo in photos:
            printed = np.exp(rng.uniform(np.log(PRINTED_SIDES[0]), np.log(PRINTED_SIDES[1])))
            side = printed * layout.corner_cells / layout.cells
            frame = trial(photo, layout, side, printed * rng.uniform(*options.blur), rng)
            for score, pipeline in zip(scores, pipelines, strict=True):
                score.add(frame.truth, pipeline(frame.image).markers)
        print(f"{name}: stock {stock.found_pct}%, ours {ours.found_pct}%, {ours.wrong} wrong", flush=True)


if __name__ == "__main__":
    main()
