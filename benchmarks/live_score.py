"""Scores the running nodes against a stock AprilTag node, on one stream in one run.

    live_score.py PHOTOS [--size 1280x720] [--watch image_restored] [--command 'pipeline_node ...']

A camera pans at 30 Hz over a wall of the real tag36h11 photos in PHOTOS, calm for half of the time and shaken
for the rest. The stock node is the least that rclpy and the AprilTag library need: it keeps only the newest
frame. Delay runs from just before the frame is published until its line arrives on
/ghost_deblur/markers_json. A dropped frame's tags count as missed. --watch also subscribes to that output, as
a SLAM system would, and reports how many of the shaken frames came changed.

It needs the project's environment, and stays on loopback. The last line printed is the result as JSON.
"""

import argparse
import itertools
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from ghost_deblur_ros.ros import environment

if sys.argv[1:] != ["--stock-node"]:  # which inherits them
    os.environ.update(environment.private_loopback())
    os.environ.update(environment.defaults(os.environ))

import cv2
import numpy as np
import rclpy
from marker_score import GAMMA, Markers, match, side, stock_detector
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String, UInt32

CAMERA, OUTPUTS = "/camera/image_raw", "/ghost_deblur/"
RATE, LOOP, MARGIN, WARM_UP = 30, 120, 150, 30  # Hz; frames; px; frames
LONGEST_BLUR = 0.3  # median marker sides
Shot = tuple[Image, Markers, bool]  # with the tags wholly in view, and whether it is shaken


def wall_of(photos: Path, width: int, height: int) -> np.ndarray:
    pictures = itertools.cycle([cv2.imread(str(path)) for path in sorted(photos.iterdir())])
    tile_height, tile_width = next(pictures).shape[:2]
    across, down = range(0, width, tile_width), range(0, height, tile_height)
    rows = [np.hstack([cv2.resize(next(pictures), (tile_width, tile_height)) for _ in across]) for _ in down]
    return np.vstack(rows)[:height, :width]


def stream(photos: Path, width: int, height: int) -> list[Shot]:
    """The blur is the camera's own motion over one frame period."""
    wall, rng = wall_of(photos, width + 2 * MARGIN, height + 2 * MARGIN), np.random.default_rng(0)
    tags, linear = stock_detector("tag36h11")(wall), (wall / np.float32(255)) ** GAMMA
    fastest = min(LONGEST_BLUR * np.median([side(corners) for _, corners in tags]), 30)

    def place(frame: np.ndarray) -> np.ndarray:
        turn = 2 * np.pi * frame / LOOP
        swing = fastest * LOOP / (2 * np.pi * 8) * np.sin(turn).clip(0) ** 0.5
        return MARGIN + np.stack([swing * np.sin(8 * turn) + 8 * np.cos(turn), swing * np.cos(8 * turn)], -1)

    shots = []
    for number in range(LOOP):
        path = place(number + np.linspace(-0.5, 0.5, 64))
        origin = path.mean(0).round().astype(int)
        kernel = np.zeros((81, 81), np.float32)
        np.add.at(kernel, tuple((path - origin + 40).round().astype(int).clip(0, 80).T[::-1]), 1 / len(path))
        view = cv2.filter2D(linear, -1, kernel)[origin[1] :, origin[0] :][:height, :width]
        pixels = 255 * view.clip(0) ** (1 / GAMMA) + rng.normal(0, 2, (height, width, 1))
        message = Image(height=height, width=width, step=3 * width, encoding="bgr8")
        message.data.frombytes(pixels.round().clip(0, 255).astype(np.uint8).tobytes())
        moved = [(i, corners - origin) for i, corners in tags]
        inside = [(i, c) for i, c in moved if (c > 8).all() and (c < (width - 8, height - 8)).all()]
        shots.append((message, inside, bool(np.ptp(path, axis=0).max() > 3)))
    return shots


def stamp_of(message: Image) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def run_stock_node() -> None:
    rclpy.init()
    node, detect = rclpy.create_node("stock"), stock_detector("tag36h11", (2,))
    output = node.create_publisher(String, OUTPUTS + "markers_json", 10)

    def on_image(message: Image) -> None:
        found = detect(np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3))
        markers = [{"id": i, "corners": corners.tolist()} for i, corners in found]
        output.publish(String(data=json.dumps({"stamp_ns": stamp_of(message), "markers": markers})))

    node.create_subscription(Image, CAMERA, on_image, 1)
    rclpy.spin(node)


def play(command: list[str], shots: list[Shot], frames: int, watch: str | None, citrus: bool = False) -> dict:
    node, executor = rclpy.create_node("camera"), SingleThreadedExecutor()
    executor.add_node(node)
    lines: list[tuple[int, str]] = []
    sent: dict[int, Shot] = {}
    watched: dict[int, tuple[float, bool]] = {}

    def on_watched(message: Image) -> None:
        if shot := sent.get(stamp := stamp_of(message)):
            watched[stamp] = (time.time_ns() - stamp) / 1e6, message.data[::997] != shot[0].data[::997]

    def spin_until(moment: float) -> None:
        while (left := moment - time.monotonic()) > 0:
            executor.spin_once(left)

    images, infos = node.create_publisher(Image, CAMERA, 5), node.create_publisher(CameraInfo, "/camera/camera_info", 5)
    node.create_subscription(String, OUTPUTS + "markers_json", lambda m: lines.append((time.time_ns(), m.data)), 100)
    if watch:
        node.create_subscription(Image, OUTPUTS + watch, on_watched, 10)
    if citrus:
        node.create_subscription(UInt32, OUTPUTS + "citrus_count", lambda _: None, 10)
    width, height = shots[0][0].width, shots[0][0].height
    lens = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]], float)
    info = CameraInfo(width=width, height=height, distortion_model="plumb_bob", d=[0.0] * 5, k=lens.ravel())
    info.r, info.p = np.eye(3).ravel(), np.c_[lens, np.zeros(3)].ravel()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 120
        while not images.get_subscription_count():
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not subscribe to {CAMERA}")
            spin_until(time.monotonic() + 0.2)
        spin_until(start := time.monotonic() + 2)
        for number in range(-WARM_UP, frames):
            image = shots[number % LOOP][0]
            image.header.stamp, image.header.frame_id = node.get_clock().now().to_msg(), "camera"
            if number >= 0:
                sent[stamp_of(image)] = shots[number % LOOP]
            info.header = image.header
            infos.publish(info)
            images.publish(image)
            spin_until(start + (number + WARM_UP + 1) / RATE)
        spin_until(time.monotonic() + 1.5)
    finally:
        process.terminate()
        process.wait()
        node.destroy_node()

    delays, found = [], 0
    for arrived, line in lines:
        if (record := json.loads(line))["stamp_ns"] in sent:
            delays.append((arrived - record["stamp_ns"]) / 1e6)
            markers = [(each["id"], np.array(each["corners"])) for each in record["markers"]]
            found += sum(match(tag, markers) is not None for tag in sent[record["stamp_ns"]][1])
    median, p99 = np.percentile(delays or [1e6], [50, 99])
    figures = {
        "answered_pct": 100 * len(delays) / frames,
        "median_ms": median,
        "p99_ms": p99,
        "found_pct": 100 * found / sum(len(tags) for _, tags, _ in sent.values()),
    }
    if watch:
        shaken = [stamp for stamp, shot in sent.items() if shot[2]]
        figures["watched_pct"] = 100 * len(watched) / frames
        figures["watched_median_ms"] = np.median([delay for delay, _ in watched.values()] or [1e6])
        figures["restored_pct"] = 100 * np.mean([stamp in watched and watched[stamp][1] for stamp in shaken])
    return {name: round(float(value), 1) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--size", default="1280x720")
    parser.add_argument("--frames", type=int, default=4 * LOOP)
    parser.add_argument("--watch", choices=["image_restored"])
    parser.add_argument("--citrus", action="store_true", help="subscribe to citrus_count too")
    parser.add_argument("--busy-core", action="store_true", help="run an endless loop beside both nodes")
    parser.add_argument("--command", default=f"pipeline_node --ros-args -r image:={CAMERA} -p tag_size:=0.1")
    args = parser.parse_args()
    shots = stream(args.photos, *map(int, args.size.split("x")))
    rclpy.init()
    with ExitStack() as stack:
        if args.busy_core:
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        stock = play([sys.executable, __file__, "--stock-node"], shots, args.frames, None)
        ours = play(shlex.split(args.command), shots, args.frames, args.watch, args.citrus)
    tags = round(np.mean([len(shot[1]) for shot in shots]), 1)
    ratio = round(ours["median_ms"] / stock["median_ms"], 2)
    print(json.dumps({"tags_in_view": tags, "stock": stock, "ours": ours, "delay_ratio": ratio}), flush=True)
    os._exit(0)  # see marker_score.KEPT_ALIVE


if __name__ == "__main__":
    run_stock_node() if sys.argv[1:] == ["--stock-node"] else main()
