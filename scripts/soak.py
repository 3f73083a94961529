"""Loops a flight through the nodes with every output watched, and reports how their memory grows."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import numpy as np

from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.poses.map_writing import write_tag_map
from ghost_deblur_ros.ros import environment
from ghost_deblur_ros.tools.loopback.processes import node_command
from ghost_deblur_ros.tools.synthesis.flight import FRAME_ID, shaky_flight

TOPICS = {
    "markers": "visualization_msgs/MarkerArray",
    "image_annotated/compressed": "sensor_msgs/CompressedImage",
    "pose": "geometry_msgs/PoseWithCovarianceStamped",
    "tag_poses": "vision_msgs/Detection3DArray",
    "citrus": "vision_msgs/Detection2DArray",
    "detections": "apriltag_msgs/AprilTagDetectionArray",
    "/tf": "tf2_msgs/TFMessage",
}
WARM_UP_SHARE = 0.15
MOST_GROWTH = 0.05


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=float, default=10, help="frames a second")
    options = parser.parse_args()
    os.environ.update(environment.private_loopback())
    os.environ.update(environment.defaults(os.environ))
    import rclpy

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        flight = shaky_flight()
        write_camera_bag(folder / "bag", "/eye/image", (f for f, _ in flight.frames(60, options.rate)), flight.camera)
        write_tag_map(folder / "tags.yaml", flight.tags)
        parameters = {
            "pipeline_node": {"map.file": str(folder / "tags.yaml"), "map.base_frame": FRAME_ID},
            "player_node": {"bag": str(folder / "bag"), "loop": True},
        }
        processes = []
        for executable, values in parameters.items():
            command = node_command(executable, "/eye/image", values)
            processes.append(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)))
            stack.callback(processes[-1].send_signal, signal.SIGINT)
        rclpy.init(args=[])
        node = rclpy.create_node("soak", namespace="ghost_deblur")
        heard = Counter[str]()
        samples = []
        for topic, name in TOPICS.items():
            package, kind = name.split("/")
            message_type = getattr(import_module(f"{package}.msg"), kind)
            node.create_subscription(message_type, topic, lambda _, topic=topic: heard.update([topic]), 10, raw=True)
        start = time.monotonic()
        while (seconds := time.monotonic() - start) < 60 * options.minutes:
            rclpy.spin_once(node, timeout_sec=0.5)
            if seconds > len(samples):
                samples.append(resident_megabytes(processes[0].pid))
    warm = np.array_split(samples[int(WARM_UP_SHARE * len(samples)) :], 10)
    first = np.median(warm[0])
    last = np.median(warm[-1])
    print(f"messages: {dict(heard)}\nmemory after warm-up, MB: {[round(np.median(part)) for part in warm]}")
    print(f"growth: {100 * (last / first - 1):.1f}%")
    sys.exit(not (heard["markers"] and last < first * (1 + MOST_GROWTH)))


if __name__ == "__main__":
    main()
