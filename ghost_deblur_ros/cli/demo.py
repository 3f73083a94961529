"""`ghost-deblur demo`."""

import shutil
import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ghost_deblur_ros.cli.common import with_progress
from ghost_deblur_ros.cli.outputs import EVALUATION
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.core.geometry import same_place, stacked
from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.io.bags.writing import TRUTH_TOPIC, write_camera_bag
from ghost_deblur_ros.io.overlay import side_by_side
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.io.video_writing import steady_frames, write_video
from ghost_deblur_ros.markers.acceptance import in_view
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.poses.map_writing import write_tag_map
from ghost_deblur_ros.tools.evaluation.evaluate import Request, evaluate
from ghost_deblur_ros.tools.loopback.replay import Replay, replay
from ghost_deblur_ros.tools.synthesis.flight import Flight, shaky_flight

TOPIC = "/camera/image_raw"
RATE = 15
MOST_FRAMES = 1000
SETTINGS = "/**:\n  ros__parameters:\n    map.file: tags.yaml\n    map.base_frame: camera_optical_frame\n"
OUTPUTS = ("flight", "tags.yaml", "settings.yaml", "before_after.mp4", "before_after.jpg", *EVALUATION)


def run(options: Namespace) -> None:
    if not 1 <= options.frames <= MOST_FRAMES:
        raise InputError(f"--frames must be from 1 to {MOST_FRAMES}")
    out: Path = options.out
    flight = shaky_flight()
    flown = list(_bar("simulating", options.frames, flight.frames(options.frames, RATE)))
    frames = [frame for frame, _ in flown]
    truths = {frame.stamp_ns: pose for frame, pose in flown}
    _write_inputs(out, flight, frames, truths)

    pipeline = Pipeline(out / "settings.yaml")
    if find_spec("rclpy"):
        print(f"Playing the bag through the ROS 2 nodes on loopback, at {RATE} Hz.")
        with _bar("playing", len(frames)) as bar:
            ours = replay(out / "flight", TOPIC, pipeline.settings, bar.update)
    else:
        print("rclpy is not installed, so the same stages run without ROS.")
        ours = _without_ros(pipeline, flight, frames, "detecting")
    stock = _without_ros(Pipeline(out / "settings.yaml", deblur=False), flight, frames, "stock detector")

    _write_pictures(out, frames, ours)
    whole = sum(len(flight.in_view(pose)) for pose in truths.values())
    quads = stacked([quad for pose in truths.values() for quad in flight.corners(pose).values()])
    cut = int(in_view(quads, frames[0].image.shape).sum()) - whole
    print(f"\n{len(frames)} frames, with {whole + cut:,} tags in view; {cut:,} of them cross the frame's edge")
    for name, results in (("without deblurring", stock), ("with deblurring", ours)):
        print(f"  {name:<19} {_summary(flight, truths, results.records)}")
    restored = sum(_best_image(frame, ours) is not frame.image for frame in frames)
    delays = 1000 * np.array(list(ours.delays.values()))
    print(f"  frames restored     {restored}, dropped {len(frames) - len(ours.records)}")
    print(f"  delay               {np.median(delays):.0f} ms median, {delays.max():.0f} ms at worst")
    print(f"Watch {out / 'before_after.mp4'}\n\nEvaluating the bag, as `ghost-deblur evaluate` does for yours.")
    summary = evaluate(Request(out / "flight", pipeline.settings, truth=TRUTH_TOPIC), out, with_progress)
    print(f"{summary['headline']}\nOpen {out / 'report.html'}")


def _bar(title: str, total: int, items: object = None) -> tqdm:  # type: ignore[type-arg]
    return tqdm(items, title, total, unit="frame", leave=False, disable=None)  # type: ignore[call-overload]


def _write_inputs(out: Path, flight: Flight, frames: list[Frame], truths: dict[int, Pose]) -> None:
    settings = out / "settings.yaml"
    is_earlier_demo = settings.is_file() and settings.read_text() == SETTINGS
    if not is_earlier_demo and (taken := [name for name in OUTPUTS if (out / name).exists()]):
        raise InputError(f"{out / taken[0]} exists and is not an earlier demo's; choose another --out")
    with atomic(settings) as partial:
        partial.write_text(SETTINGS)
    write_tag_map(out / "tags.yaml", flight.tags)
    shutil.rmtree(out / "flight", ignore_errors=True)
    write_camera_bag(out / "flight", TOPIC, frames, flight.camera, truths)


def _without_ros(pipeline: Pipeline, flight: Flight, frames: list[Frame], title: str) -> Replay:
    results = Replay()
    for frame in _bar(title, len(frames), frames):
        start = time.monotonic()
        result = pipeline(frame.image, flight.camera, frame.stamp_ns)
        results.delays[frame.stamp_ns] = time.monotonic() - start
        results.records[frame.stamp_ns] = result.record()
        results.images[frame.stamp_ns] = result.image
    return results


def _best_image(frame: Frame, ours: Replay) -> Array:
    """The frame's own array, unless it was restored."""
    image = ours.images.get(frame.stamp_ns, frame.image)
    return frame.image if np.array_equal(image, frame.image) else image


def _write_pictures(out: Path, frames: list[Frame], ours: Replay) -> None:
    def picture(frame: Frame) -> Array:
        return side_by_side(frame.image, _best_image(frame, ours), ours.records[frame.stamp_ns])

    def gain(frame: Frame) -> tuple[bool, int]:
        markers = ours.records[frame.stamp_ns]["markers"]
        is_restored = _best_image(frame, ours) is not frame.image
        return is_restored, sum(1 if marker["source"] != "raw" else -3 for marker in markers)

    answered = [frame for frame in frames if frame.stamp_ns in ours.records]
    write_video(out / "before_after.mp4", steady_frames(map(picture, answered), RATE), RATE)
    write_picture(out / "before_after.jpg", picture(max(answered, key=gain)))


def _summary(flight: Flight, truths: dict[int, Pose], records: dict[int, Record]) -> str:
    found = 0
    wrong = 0
    errors = []
    for stamp, record in records.items():
        corners = flight.corners(truths[stamp])
        for marker in record["markers"]:
            key = marker["family"], marker["id"]
            right = key in corners and bool(same_place(np.array(marker["corners"]), corners[key]))
            found += right
            wrong += not right
        if "camera_pose" in record:
            errors.append(np.linalg.norm(record["camera_pose"]["position"] - truths[stamp].position))
    error = f", {100 * np.median(errors):.1f} cm off in the median" if errors else ""
    return f"{found:,} tags found, {wrong} wrong; a pose in {100 * len(errors) / len(truths):.0f}% of frames{error}"
