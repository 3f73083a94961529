"""Scores detectors on a labelled dataset: as it is, blurred by 10 to 40 px, restored behind the gate, and in rain."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from ghost_deblur_ros import Restorer
from ghost_deblur_ros.deblur.fading import faded
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.io.labels import read_dataset, to_boxes
from ghost_deblur_ros.io.pictures import read_picture
from ghost_deblur_ros.orchard.detector import CitrusDetector
from ghost_deblur_ros.settings import CitrusSettings, GateSettings
from ghost_deblur_ros.tools.evaluation.boxes import LEAST_SCORE, BoxScore, labels_for_classes
from ghost_deblur_ros.tools.synthesis import motion


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("detectors", nargs="*", default=[""], help="ONNX files (default: the bundled one)")
    parser.add_argument("--blur", action="store_true")
    parser.add_argument("--rain", action="store_true")
    parser.add_argument("--restorer", action="append", default=[])
    options = parser.parse_args()
    dataset = read_dataset(options.dataset)
    gate = Gate(GateSettings())
    detectors = {model: CitrusDetector(CitrusSettings(model, LEAST_SCORE)) for model in options.detectors}
    labels = labels_for_classes(dataset.names, list(detectors[options.detectors[0]].names.values()))
    restorers = {name: Restorer(name) for name in options.restorer}
    scores = defaultdict(lambda: BoxScore(labels))
    for number, sample in enumerate(dataset.samples):
        sharp = read_picture(sample.picture)
        rng = np.random.default_rng(number)
        pictures = {"sharp": sharp}
        if options.blur:
            pictures["blurred"] = motion.along_trajectory(sharp, rng.uniform(10, 40), rng.random(), rng)
        for kind, image in list(pictures.items()):
            strength = gate(image).strength
            for name, restore in restorers.items():
                pictures[f"{kind}, gate and {name}"] = faded(image, restore(image), strength) if strength else image
        if options.rain:
            pictures["rain"] = motion.behind_raindrops(sharp, rng)
        for model, detect in detectors.items():
            for kind, image in pictures.items():
                scores[model, kind].add(sample.labels[:, 0], to_boxes(sample.labels, sharp.shape), detect(image))
    for (model, kind), score in scores.items():
        *_, figures = score.by_class(CitrusSettings().min_score).values()
        print(
            f"{model or 'bundled'}, {kind}:",
            ", ".join(f"{name} {value:.3f}" for name, value in list(figures.items())[:4]),
        )


if __name__ == "__main__":
    main()
