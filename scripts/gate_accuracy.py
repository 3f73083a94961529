"""Measures how well the gates tell sharp from blurred, and the noise estimate, on photos that they never saw."""

import argparse
from pathlib import Path

import numpy as np

from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.gate.noise import noise_sigma
from ghost_deblur_ros.io.pictures import pictures_in, read_picture
from ghost_deblur_ros.settings import GateSettings
from ghost_deblur_ros.tools.synthesis.degradation import degraded
from ghost_deblur_ros.tools.synthesis.motion import with_noise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of sharp photos")
    parser.add_argument("--rounds", type=int, default=3, help="times that each photo is tried sharp, and blurred")
    parser.add_argument("--model", default="", help="a learned gate other than the bundled one")
    parser.add_argument("--blurred", type=Path, nargs="*", default=[], help="pictures with real blur")
    parser.add_argument("--sharp", type=Path, nargs="*", default=[], help="their sharp partners")
    options = parser.parse_args()
    photos = list(map(read_picture, pictures_in(options.photos)))
    rng = np.random.default_rng(0)
    trials = [(degraded(photo, kind, rng), kind) for photo in photos * options.rounds for kind in (False, True)]
    for method in ("laplacian", "learned"):
        gate = Gate(GateSettings(method, model=options.model))
        right = np.array([gate(image).blurred == kind for image, kind in trials])
        sharp = right[::2].mean()
        blurred = right[1::2].mean()
        print(f"{method}: {right.mean():.1%} of {len(right)}; sharp {sharp:.1%}, blurred {blurred:.1%}")
        for name, paths in (("blurred", options.blurred), ("sharp", options.sharp)):
            called = sum(gate(read_picture(path)).blurred for path in paths)
            print(f"  real, {name}: {called} of {len(paths)} called blurred")
    for sigma in (5, 10, 15, 25):
        errors = np.abs([noise_sigma(with_noise(photo, sigma, rng)) / sigma - 1 for photo in photos])
        print(f"noise of {sigma}: {errors.mean():.1%} off in the mean; {np.mean(errors < 0.1):.0%} are within 10%")


if __name__ == "__main__":
    main()
