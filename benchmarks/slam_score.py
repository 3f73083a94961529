"""Scores the restored stream as a feature-based SLAM system meets it, on real blur with motion-capture truth.

    slam_score.py SEQUENCE [--command 'ghost-deblur restore {input} {out}']

The command turns SEQUENCE/frames into a folder of as many pictures. Then, for raw and restored frames alike:
  keyframe    Each fast frame is located against the slow frame that faces the same way, by ORB, depth and PnP.
              Its mean inliers, and the share that is lost: under 30 inliers, or over 5 degrees from the truth.
  neighbour   Mean ORB matches between consecutive frames that agree on one epipolar geometry.
  mixed       The same from a raw frame to the next restored one, as when a loaded node lets frames pass raw.
Gains are restored over raw. The last line printed is the result as JSON.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

FAST, WIDEST_VIEW_ANGLE = 60, 20  # degrees per second; degrees
LEAST_INLIERS, MOST_DEGREES, DEPTH_PER_METRE = 30, 5, 5000
Features = tuple[np.ndarray, np.ndarray]


def features_in(folder: Path) -> list[Features]:
    orb = cv2.ORB_create(1000, fastThreshold=12)
    found = [
        orb.detectAndCompute(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), None) for path in sorted(folder.iterdir())
    ]
    return [(np.reshape([point.pt for point in points], (-1, 2)), descriptors) for points, descriptors in found]


def matched(a: Features, b: Features) -> tuple[np.ndarray, np.ndarray]:
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(a[1], b[1], 2) if min(len(a[0]), len(b[0])) > 8 else []
    clear = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    return a[0][[each.queryIdx for each in clear]], b[0][[each.trainIdx for each in clear]]


def neighbour_inliers(a: Features, b: Features) -> int:
    before, after = matched(a, b)
    inliers = cv2.findFundamentalMat(before, after, cv2.FM_RANSAC, 1.5)[1] if len(before) > 15 else None
    return 0 if inliers is None else int(inliers.sum())


def located(key: Features, frame: Features, depth: np.ndarray, lens: tuple, turn: Rotation) -> tuple[int, bool]:
    before, after = matched(key, frame)
    z = depth[tuple(before.round().astype(int).T[::-1])] / DEPTH_PER_METRE
    if (z > 0).sum() < 8:
        return 0, True
    points = np.c_[cv2.undistortPoints(before[:, None], *lens)[:, 0], np.ones(len(z))] * z[:, None]
    solved, axis, _, inliers = cv2.solvePnPRansac(points[z > 0], after[z > 0], *lens, None, None, False, 300, 2.5)
    if not solved:
        return 0, True
    off = np.degrees((Rotation.from_rotvec(axis.ravel()) * turn.inv()).magnitude())
    return len(inliers), len(inliers) < LEAST_INLIERS or off > MOST_DEGREES


def keyframe_figures(sequence: Path, features: list[Features]) -> tuple[float, float]:
    truth = np.loadtxt(sequence / "truth.csv", delimiter=",", skiprows=1)
    camera, turns = yaml.safe_load((sequence / "camera.yaml").read_text()), Rotation.from_quat(truth[:, 6:])
    lens = np.reshape(camera["camera_matrix"]["data"], (3, 3)), np.array(camera["distortion_coefficients"]["data"])
    depths = {int(path.stem): cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in (sequence / "depth").iterdir()}
    keys, facing, results = sorted(depths), turns.apply([0, 0, 1]), []
    for n in np.flatnonzero(truth[:, 2] > FAST):
        key = keys[(facing[keys] @ facing[n]).argmax()]
        if facing[key] @ facing[n] > np.cos(np.radians(WIDEST_VIEW_ANGLE)):
            results.append(located(features[key], features[n], depths[key], lens, turns[n].inv() * turns[key]))
    inliers, lost = np.mean(results, 0)
    return inliers, 100 * lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sequence", type=Path)
    parser.add_argument("--command", default="ghost-deblur restore {input} {out}")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "restored"
        words = [word.format(input=args.sequence / "frames", out=out) for word in shlex.split(args.command)]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        raw, restored = features_in(args.sequence / "frames"), features_in(out)
    (raw_inliers, raw_lost), (inliers, lost) = (keyframe_figures(args.sequence, each) for each in (raw, restored))
    plain, ours = (sum(neighbour_inliers(*pair) for pair in pairwise(each)) for each in (raw, restored))
    mixed = sum(neighbour_inliers(a, b) for a, b in zip(raw[:-1], restored[1:], strict=True))
    figures = {
        "keyframe_gain": inliers / raw_inliers,
        "raw_lost_pct": raw_lost,
        "lost_pct": lost,
        "neighbour_gain": ours / plain,
        "mixed_gain": mixed / plain,
    }
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
