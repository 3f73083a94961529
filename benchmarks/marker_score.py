"""Scores marker detection under motion blur against the stock detectors, on real pictures.

    marker_score.py DATA_DIR [--command 'ghost-deblur detect {input} --family {family} --out {out}']

DATA_DIR/scenes.json lists two kinds of scene.
  photos   Sharp photos, blurred here along simulated camera paths. The truth is what the stock detector
           finds in the sharp photo. The blur leaves the stock detector about a third, as on YorkTag.
           With --heavy it is 0.35 to 0.9 marker sides long, which leaves it almost nothing, and every
           second path is nearly straight, as within one short exposure.
  footage  Video with real blur. A dropout is an id that the stock detector sees within 10 frames before
           and after a frame, but not in it. Some are occlusions, so 100% is out of reach.

A detection is false if its id is not in the scene, sits on another id's marker, or (footage) comes twice in
one frame. It is lost if the stock detector at its default settings finds it and the command does not.

The command writes one JSON line per frame, in order: {"restored": bool, "markers": [{"id", "corners"}]}.
Corners run top left, top right, bottom right, bottom left of the upright marker, with pixel centres at whole
numbers. The last line printed is the result as JSON, by kind of scene.
"""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from pupil_apriltags import Detector

Markers = list[tuple[int, np.ndarray]]

# Path length: its least and most in median marker sides of the photo, and its most in pixels.
USUAL_BLUR, HEAVY_BLUR = (0.04, 0.34, 56), (0.35, 0.9, 120)
LONGEST_SIDE, GAMMA, DROPOUT_WINDOW = 1280, 2.2, 10
KEPT_ALIVE: list[Detector] = []  # pupil-apriltags reads freed memory when a detector is destroyed


def stock_detector(family: str, decimations: tuple[int, ...] = (1, 2)) -> Callable[[np.ndarray], Markers]:
    """OpenCV's defaults for ArUco; for AprilTag, all that any of the decimations finds (its default is 2)."""
    if family.startswith("aruco_"):
        name = "DICT_ARUCO_ORIGINAL" if family == "aruco_original" else f"DICT_{family[6:].upper()}"
        aruco = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name)))

        def detect_aruco(image: np.ndarray) -> Markers:
            corners, ids, _ = aruco.detectMarkers(image)
            return (
                [] if ids is None else [(int(i), c.reshape(4, 2)) for i, c in zip(np.ravel(ids), corners, strict=True)]
            )

        return detect_aruco
    detectors = [Detector(families=family, quad_decimate=step) for step in decimations]
    KEPT_ALIVE.extend(detectors)

    def detect_apriltag(image: np.ndarray) -> Markers:
        grey, found = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), []
        for detector in detectors:
            tags = [(tag.tag_id, tag.corners[::-1] - 0.5) for tag in detector.detect(grey)]
            found += [tag for tag in tags if match(tag, found) is None]
        return found

    return detect_apriltag


def side(corners: np.ndarray) -> float:
    return float(np.sqrt(cv2.contourArea(corners.astype(np.float32))))


def same_place(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.linalg.norm(a.mean(0) - b.mean(0)) < 0.3 * side(a) and 0.6 < side(b) / side(a) < 1.6)


def match(marker: tuple[int, np.ndarray], among: Markers) -> np.ndarray | None:
    return next((c for i, c in among if i == marker[0] and same_place(marker[1], c)), None)


def shake(image: np.ndarray, length: float, rng: np.random.Generator, straight: bool = False) -> np.ndarray:
    """One exposure along a bent path with roll; a third of those are YorkTag's mean of 3 to 11 video frames."""
    height, width = image.shape[:2]
    ghosted, bend = rng.random() < 1 / 3 and not straight, 0.25 if straight else 1
    time = np.linspace(-0.5, 0.5, rng.integers(3, 12) if ghosted else int(1.5 * length) + 3)
    wobble = rng.normal(0, 0.25) * time**2 + 1j * (rng.normal(0, 0.4) * time**2 + rng.normal(0, 0.6) * time**3)
    path = time + bend * wobble
    path = (path - path.mean()) * length * np.exp(2j * np.pi * rng.random())
    roll = np.degrees(bend * rng.normal(0, 0.5) * length / max(height, width))
    linear, total = (image / np.float32(255)) ** GAMMA, np.zeros(image.shape, np.float32)
    for t, offset in zip(time, path, strict=True):
        warp = cv2.getRotationMatrix2D((width / 2, height / 2), roll * t, 1)
        warp[:, 2] += offset.real, offset.imag
        total += cv2.warpAffine(linear, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
    exposed = 255 * (total / len(time)) ** (1 / GAMMA) + rng.normal(0, 2, (height, width, 1))
    return exposed.round().clip(0, 255).astype(np.uint8)


def video_frames(path: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        yield frame


def prepare(scene: dict, data: Path, cache: Path, blur: tuple[float, float, int]) -> tuple[Path, list[dict]]:
    """Returns the input for the command, and per frame the truth (photos only) and the stock result."""
    source, folder, record = data / scene["path"], cache / scene["name"], cache / f"{scene['name']}.json"
    if not record.exists():
        detect, default, frames = stock_detector(scene["family"]), stock_detector(scene["family"], (2,)), []
        if scene["kind"] == "footage":
            frames = [{"stock": detect(frame), "default": default(frame)} for frame in video_frames(source)]
        else:
            folder.mkdir(exist_ok=True)
            rng = np.random.default_rng(zlib.crc32(scene["name"].encode()))
            for photo in sorted(source.iterdir()) * scene["repeats"]:
                sharp = cv2.imread(str(photo))
                scale = min(1, LONGEST_SIDE / max(sharp.shape))
                sharp = cv2.resize(sharp, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                if truth := [m for m in detect(sharp) if m[0] in scene["ids"]]:
                    length = rng.uniform(*blur[:2]) * np.median([side(c) for _, c in truth])
                    target = str(folder / f"{len(frames):04d}.jpg")
                    shaken = shake(sharp, min(length, blur[2]), rng, blur == HEAVY_BLUR and len(frames) % 2 == 0)
                    cv2.imwrite(target, shaken, [cv2.IMWRITE_JPEG_QUALITY, 92])
                    blurred = cv2.imread(target)
                    frames.append({"truth": truth, "stock": detect(blurred), "default": default(blurred)})
        record.write_text(json.dumps(frames, default=np.ndarray.tolist))
    frames = [{k: [(i, np.array(c)) for i, c in v] for k, v in f.items()} for f in json.loads(record.read_text())]
    return (source if scene["kind"] == "footage" else folder), frames


def dropouts(frames: list[dict], n: int) -> Iterator[tuple[int, np.ndarray, float]]:
    """Yields each id that stock misses in frame n only briefly, where it should be, and how sure that is."""
    earlier = {i: c for f in frames[max(0, n - DROPOUT_WINDOW) : n] for i, c in f["stock"]}
    later = {i: c for f in reversed(frames[n + 1 : n + 1 + DROPOUT_WINDOW]) for i, c in f["stock"]}
    for i in (earlier.keys() & later.keys()) - dict(frames[n]["stock"]).keys():
        a, b = earlier[i].mean(0), later[i].mean(0)
        yield i, (a + b) / 2, np.linalg.norm(a - b) / 2 + 2 * side(earlier[i])


def tally(scene: dict, frames: list[dict], results: list[dict], corner_errors: list[float]) -> Counter:
    count: Counter = Counter(frames=len(frames), restored=sum(r["restored"] for r in results))
    for n, (frame, result) in enumerate(zip(frames, results, strict=True)):
        ours = [(m["id"], np.array(m["corners"], float)) for m in result["markers"]]
        truth = frame.get("truth", [])
        for name, found in (("stock", frame["stock"]), ("ours", ours)):
            right = [
                (i, c) for i, c in found if i in scene["ids"] and not any(j != i and same_place(t, c) for j, t in truth)
            ]
            count[f"{name}_false"] += len(found) - len(right if truth else dict(right))
            count[f"{name}_found"] += sum(match(marker, found) is not None for marker in truth)
        count["truth"] += len(truth)
        for marker in truth:
            if (corners := match(marker, ours)) is not None:
                corner_errors.append(np.linalg.norm(marker[1] - corners, axis=1).mean())
        for marker in frame["default"]:
            count["default"] += marker[0] in scene["ids"]
            count["lost"] += marker[0] in scene["ids"] and match(marker, ours) is None
        for i, centre, reach in dropouts(frames, n) if scene["kind"] == "footage" else ():
            count["dropouts"] += i in scene["ids"]
            count["recovered"] += i in scene["ids"] and any(
                j == i and np.linalg.norm(c.mean(0) - centre) < reach for j, c in ours
            )
    return count


def summary(count: Counter) -> dict:
    def percent(part: str, whole: str) -> float | None:
        return round(100 * count[part] / count[whole], 2) if count[whole] else None

    figures = {
        "markers": count["truth"] or None,
        "stock_found_pct": percent("stock_found", "truth"),
        "found_pct": percent("ours_found", "truth"),
        "dropouts": count["dropouts"] or None,
        "recovered_pct": percent("recovered", "dropouts"),
        "lost_pct": percent("lost", "default"),
        "stock_false": count["stock_false"],
        "false": count["ours_false"],
        "restored_pct": percent("restored", "frames"),
    }
    return {name: value for name, value in figures.items() if value is not None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--command", default="ghost-deblur detect {input} --family {family} --out {out}")
    parser.add_argument("--kind", choices=["photos", "footage"])
    parser.add_argument("--heavy", action="store_true", help="much longer blur; photos only")
    args = parser.parse_args()
    kind, blur = ("photos", HEAVY_BLUR) if args.heavy else (args.kind, USUAL_BLUR)
    listing = (args.data / "scenes.json").read_bytes()
    cache = Path(tempfile.gettempdir()) / f"marker_score_{zlib.crc32(listing + Path(__file__).read_bytes(), blur[2]):x}"
    cache.mkdir(exist_ok=True)
    totals: dict[str, Counter] = defaultdict(Counter)
    corner_errors: list[float] = []
    for scene in json.loads(listing):
        if kind not in (None, scene["kind"]):
            continue
        source, frames = prepare(scene, args.data, cache, blur)
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "detections.jsonl"
            words = [w.format(input=source, family=scene["family"], out=out) for w in shlex.split(args.command)]
            subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
            results = [json.loads(line) for line in out.read_text().splitlines()]
        count = tally(scene, frames, results, corner_errors)
        totals[scene["kind"]].update(count)
        print(f"{scene['name']:<22}", *(f"{k}={v}" for k, v in summary(count).items()))
    result = {kind: summary(count) for kind, count in totals.items()}
    if corner_errors:
        median, p95 = np.percentile(corner_errors, [50, 95]).round(2)
        result["photos"] |= {"median_corner_px": median, "p95_corner_px": p95}
    print(json.dumps(result), flush=True)
    os._exit(0)  # see KEPT_ALIVE


if __name__ == "__main__":
    main()
