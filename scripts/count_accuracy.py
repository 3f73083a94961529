"""Counts the fruit on simulated rows with stops and dropped frames, made from a dataset's photos."""

import argparse
from pathlib import Path

import numpy as np

from ghost_deblur_ros.io.labels import read_dataset, to_boxes
from ghost_deblur_ros.io.pictures import read_picture
from ghost_deblur_ros.orchard.counting import FruitCounter
from ghost_deblur_ros.settings import CitrusSettings
from ghost_deblur_ros.tools.synthesis.canopy import Cutouts
from ghost_deblur_ros.tools.synthesis.row import Row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--rows", type=int, default=3)
    options = parser.parse_args()
    cutouts = Cutouts()
    rng = np.random.default_rng(0)
    for sample in read_dataset(options.dataset).samples:
        image = read_picture(sample.picture)
        cutouts.add(image, sample.labels[:, 0], to_boxes(sample.labels, image.shape), rng)
    for _ in range(options.rows):
        row = Row.planted(cutouts, 6, rng)
        counter = FruitCounter(CitrusSettings())
        counts = [counter(image).fruit for image, _ in row.frames(rng)]
        print(f"{counts[-1]} counted of {len(row.boxes)}, in {len(counts)} frames")


if __name__ == "__main__":
    main()
