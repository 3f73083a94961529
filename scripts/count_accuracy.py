"""Counts the fruit while a simulated camera tours labelled photos, sharp and blurred."""

import argparse
from pathlib import Path

import numpy as np

from ghost_deblur_ros.io.labels import read_dataset
from ghost_deblur_ros.io.pictures import read_picture
from ghost_deblur_ros.orchard.counting import FruitCounter
from ghost_deblur_ros.settings import CitrusSettings
from ghost_deblur_ros.tools.synthesis.tours import TOURS, toured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--blur", type=float, nargs="+", default=(0, 20), help="the longest, in pixels")
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    samples = read_dataset(options.dataset).samples
    counter = FruitCounter(CitrusSettings(model=options.model))
    print(f"labelled: {[len(sample.labels) for sample in samples]}")
    for blur in options.blur:
        for tour in TOURS:
            counts = []
            for sample in samples:
                counter.reset()
                for frame, _ in toured(read_picture(sample.picture), tour, blur, np.random.default_rng(0)):
                    tracked = counter(frame)
                counts.append(tracked.fruit)
            print(f"{tour}, blur up to {blur:g} px: {counts}, {sum(counts)} in all", flush=True)


if __name__ == "__main__":
    main()
