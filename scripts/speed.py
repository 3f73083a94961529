"""Times each stage, from uint8 in host memory to its result in host memory."""

import argparse
import runpy
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ghost_deblur_ros import Camera, Pipeline, Restorer
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.pipeline import marker_detector
from ghost_deblur_ros.settings import GateSettings, Settings
from ghost_deblur_ros.synthesis.flight import Flight, shaky_flight
from ghost_deblur_ros.synthesis.leaves import dead_leaves
from ghost_deblur_ros.synthesis.trials import trial


def median_ms(work: Callable[[np.ndarray], object], image: np.ndarray, runs: int) -> float:
    seconds = []
    for _ in range(runs + 2):
        start = time.perf_counter()
        work(image)
        seconds.append(time.perf_counter() - start)
    return 1000 * float(np.median(seconds[2:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--baseline", type=Path, help="a Python file whose reference(device) returns a restorer")
    options = parser.parse_args()
    device, scene, sharp, blurred = options.device, shaky_flight(7), [], []
    rng = np.random.default_rng(0)
    for width, height in ((640, 480), (1280, 720), (1920, 1080)):
        camera = Camera(width, height, np.array([[0.8 * width, 0, width / 2], [0, 0.8 * width, height / 2], [0, 0, 1]]))
        _, shaken = (frame.image for frame, _ in Flight(scene.tags, scene.path, camera).frames(2, rate=0.9))
        sharp.append(trial(dead_leaves(rng, height, width), family("tag36h11"), height / 8, 0, rng, count=10).image)
        blurred.append(shaken)
    stages: dict[str, tuple[Callable[[np.ndarray], object], list[np.ndarray]]] = {
        "swift": (Restorer("swift", device), blurred),
        "ghost": (Restorer("ghost", device), blurred),
        "gate": (Gate(GateSettings(), device), blurred),
        "stock detector": (marker_detector(Settings(deblur=False)).glance, sharp),
        "pipeline, sharp": (Pipeline(device=device), sharp),
        "pipeline, blurred": (Pipeline(device=device), blurred),
        "second look alone, blurred": (Pipeline(device=device, gate={"method": "never"}), blurred),
    }
    if options.baseline:
        stages["baseline"] = runpy.run_path(str(options.baseline))["reference"](device), blurred
    print(f"| ms on {device} | 480p | 720p | 1080p |\n|---|---|---|---|")
    for name, (work, images) in stages.items():
        runs = min(options.runs, 5) if name in ("baseline", "ghost") else options.runs
        print(f"| {name} |", *(f"{median_ms(work, image, runs):.1f} |" for image in images), flush=True)


if __name__ == "__main__":
    main()
