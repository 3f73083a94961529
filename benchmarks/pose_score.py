"""Scores poses and their covariances on real recordings.

    pose_score.py mocap SEQUENCE     a Kalibr AprilGrid through a fisheye lens, against motion capture
    pose_score.py carpet SEQUENCE    a hand-held rolling-shutter camera over tags, against itself

mocap    The camera's positions are moved rigidly onto the truth, which is allowed 1 mm of noise per axis.
carpet   `map` surveys the tags from one walk. Each frame of a later walk is located by the even and by the odd
         rows of tags alone (halves), and each tag's own position is held against the whole map's (single).
An honest covariance puts 90 to 99% inside its 95% ellipsoid. The last line printed is the result as JSON.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import yaml
from scipy.spatial.transform import Rotation, Slerp

ELLIPSOID_95, TRUTH_NOISE, LONGEST_GAP = 7.815, 1e-3, 0.03  # chi squared; m; s
CARPET_TAG = "0.193"


def detect(program: list[str], frames: Path, out: Path, *options: object) -> list[dict]:
    subprocess.run([*program, "detect", frames, "--out", out, *map(str, options)], check=True)
    return [json.loads(line) for line in out.read_text().splitlines()]


def spread(pose: dict) -> np.ndarray:
    return np.reshape(pose["covariance"], (6, 6))[:3, :3]


def inside_pct(errors: list[tuple[np.ndarray, np.ndarray]]) -> float:
    return 100 * np.mean([error @ np.linalg.solve(covariance, error) < ELLIPSOID_95 for error, covariance in errors])


def median_mm(errors: list[tuple[np.ndarray, np.ndarray]]) -> float:
    return 1000 * np.median([np.linalg.norm(error) for error, _ in errors])


def mocap(program: list[str], sequence: Path, scratch: Path) -> dict:
    frames, calibration = sequence / "mav0/cam0/data", sequence / "camchain.yaml"
    options = "--set", f"camera.calibration={calibration}", "--set", f"map.file={sequence / 'aprilgrid.yaml'}"
    results = detect(program, frames, scratch / "all.jsonl", "--family", "aprilgrid", *options)
    truth = np.loadtxt(sequence / "mav0/mocap0/data.csv", delimiter=",")
    stamps = (np.array([int(path.stem) for path in sorted(frames.iterdir())]) - truth[0, 0]) / 1e9
    times = (truth[:, 0] - truth[0, 0]) / 1e9
    turns = Slerp(times, Rotation.from_quat(truth[:, [5, 6, 7, 4]]))
    lever = np.linalg.inv(yaml.safe_load(calibration.read_text())["cam0"]["T_cam_imu"])[:3, 3]
    poses, true = [], []
    for stamp, result in zip(stamps, results, strict=True):
        after = np.searchsorted(times, stamp)
        if result.get("camera_pose") and 0 < after < len(times) and times[after] - times[after - 1] < LONGEST_GAP:
            poses.append(result["camera_pose"])
            true.append([np.interp(stamp, times, truth[:, axis]) for axis in (1, 2, 3)] + turns(stamp).apply(lever))
    figures = {
        "tags_per_frame": np.mean([len(result["markers"]) for result in results]),
        "posed_pct": 100 * np.mean([bool(result.get("camera_pose")) for result in results]),
    }
    if len(poses) < 10:
        return figures
    ours, true = (each - np.mean(each, 0) for each in ([pose["position"] for pose in poses], true))
    offsets = ours - Rotation.align_vectors(ours, true)[0].apply(true)
    errors = [(offset, spread(pose) + TRUTH_NOISE**2 * np.eye(3)) for offset, pose in zip(offsets, poses, strict=True)]
    p95 = 1000 * np.percentile(np.linalg.norm(offsets, axis=1), 95)
    return figures | {"median_mm": median_mm(errors), "p95_mm": p95, "inside_pct": inside_pct(errors)}


def carpet(program: list[str], sequence: Path, scratch: Path) -> dict:
    frames, calibration, whole = sequence / "later", sequence / "camera.yaml", scratch / "whole.yaml"
    survey = "map", sequence / "survey", "--calibration", calibration, "--tag-size", CARPET_TAG, "--out", whole
    subprocess.run([*program, *survey], check=True)
    tag_map = yaml.safe_load(whole.read_text())
    for name, parity in (("even", 0), ("odd", 1)):
        tags = [tag for tag in tag_map["tags"] if tag["id"] // 10 % 2 == parity]
        (scratch / f"{name}.yaml").write_text(yaml.safe_dump(tag_map | {"tags": tags}))
    options = "--tag-size", CARPET_TAG, "--set", f"camera.calibration={calibration}", "--set"
    by_whole, by_even, by_odd = (
        detect(program, frames, scratch / f"{name}.jsonl", *options, f"map.file={scratch / name}.yaml")
        for name in ("whole", "even", "odd")
    )
    halves = [
        (np.subtract(a["position"], b["position"]), spread(a) + spread(b))
        for even, odd in zip(by_even, by_odd, strict=True)
        if (a := even.get("camera_pose")) and (b := odd.get("camera_pose"))
    ]
    places, single = {tag["id"]: np.array(tag["position"]) for tag in tag_map["tags"]}, []
    for result in by_whole:
        camera = result.get("camera_pose")
        for marker in result["markers"] if camera else ():
            if marker["id"] in places and "pose" in marker:
                seen = Rotation.from_quat(camera["orientation"]).inv().apply(places[marker["id"]] - camera["position"])
                single.append((marker["pose"]["position"] - seen, spread(marker["pose"])))
    centred = (each := np.array(list(places.values()))) - each.mean(0)
    return {
        "tags": len(places),
        "off_plane_mm": 1000 * np.linalg.svd(centred)[1][2] / np.sqrt(len(places)),
        "posed_pct": 100 * np.mean([bool(result.get("camera_pose")) for result in by_whole]),
        "halves_median_mm": median_mm(halves),
        "halves_inside_pct": inside_pct(halves),
        "single_median_mm": median_mm(single),
        "single_inside_pct": inside_pct(single),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["mocap", "carpet"])
    parser.add_argument("sequence", type=Path)
    parser.add_argument("--program", default="ghost-deblur")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        score = mocap if args.kind == "mocap" else carpet
        figures = score(shlex.split(args.program), args.sequence.resolve(), Path(scratch))
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
