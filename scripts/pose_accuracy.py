"""Flies over a tag map in simulation: how often there is a pose, how good it is, and how true its covariance is."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.map_writing import write_tag_map
from ghost_deblur_ros.tools.synthesis.flight import shaky_flight

CHI_SQUARE_95 = 12.592


def is_inside(pose: Pose, truth: Pose) -> bool:
    error = pose.minus(truth)
    return bool(error @ np.linalg.solve(pose.covariance, error) < CHI_SQUARE_95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[21, 22, 23])
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--shakes", type=float, nargs="+", default=[0, 0.5, 1, 2])
    options = parser.parse_args()
    for shake in options.shakes:
        inside = defaultdict[str, list[bool]](list)
        errors = {"stock": list[float](), "ours": list[float]()}
        for seed in options.seeds:
            flight = shaky_flight(seed, shake, colour=False)
            with tempfile.TemporaryDirectory() as folder:
                write_tag_map(path := Path(folder, "tags.yaml"), flight.tags)
                pipelines = {name: Pipeline(deblur=name == "ours", map={"file": str(path)}) for name in errors}
            for frame, camera in flight.frames(options.frames, rate=11):
                poses = {
                    name: each(frame.image, flight.camera, frame.stamp_ns).poses for name, each in pipelines.items()
                }
                for name, each in poses.items():
                    position = each.world.pose.inverse().position if each.world else np.full(3, np.nan)
                    errors[name].append(1000 * float(np.linalg.norm(position - camera.position)))
                if world := poses["ours"].world:
                    inside["map"].append(is_inside(world.pose.inverse(), camera))
                for target in poses["ours"].targets:
                    truth = camera.inverse() @ flight.tags[target.marker.family, target.marker.id].pose
                    inside["tags"].append(is_inside(target.estimate.pose, truth))
        print(
            f"shake {shake}:",
            *(f"{name} inside {100 * np.mean(each):.1f}% of {len(each)};" for name, each in inside.items()),
        )
        for name, each in errors.items():
            print(
                f"  {name}: a pose in {100 * np.isfinite(each).mean():.0f}%, median error {np.nanmedian(each):.1f} mm"
            )


if __name__ == "__main__":
    main()
