import itertools
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ghost_deblur_ros.core.frame import Frame, to_grey
from ghost_deblur_ros.tools.synthesis.flight import VGA

# Breaks the restorer for as long as a file exists.
FAULTY_RESTORER = """
import os, time
from ghost_deblur_ros.deblur.restorer import Restorer
restore = Restorer.__call__
def faulty(self, image):
    while os.path.exists({flag!r}):
        {fault}
    return restore(self, image)
Restorer.__call__ = faulty
"""
# Makes the marker stage take 0.1 s a frame, whatever the machine.
SLOW_MARKERS = """
import time
from ghost_deblur_ros.markers.detector import MarkerDetector
MarkerDetector.__call__ = lambda *_: time.sleep(0.1) or []
"""


class Stream:
    """Sends one small blurred frame again and again."""

    def __init__(self, rig, clip):
        self.rig, self.records, self._stamps = rig, rig.listen("markers_json", "std_msgs/String"), itertools.count(1)
        rig.listen("image_restored", "sensor_msgs/Image")
        self._camera, self._image = rig.camera(), to_grey(clip[8][0].image)[100:340, 160:480].copy()

    def step(self):
        self.rig.play(self._camera, [Frame(self._image, next(self._stamps))], self.records)
        return self.records[-1]

    def until_restored(self):
        self.rig.until(lambda: self.step()["restored"])

    def expect_raw_frames_with_markers(self):
        for _ in range(4):
            record = self.step()
            assert record["markers"] and not record["restored"]
        self.rig.until(lambda: self.step() and "deblur node" in self.rig.status("gate")["message"])


def test_the_deblur_process_hangs_and_is_killed(rig, clip):
    deblur = rig.launch({"max_delay": 1}, composed="false")["deblur_node"]
    stream = Stream(rig, clip)
    stream.until_restored()
    rig.processes["deblur_node"].send_signal(signal.SIGSTOP)
    stream.expect_raw_frames_with_markers()
    rig.processes["deblur_node"].send_signal(signal.SIGCONT)
    stream.until_restored()
    rig.processes["deblur_node"].kill()
    stream.expect_raw_frames_with_markers()
    rig.start("deblur_node", deblur)
    stream.until_restored()


@pytest.mark.parametrize(
    ("composed", "fault"),
    [
        ("true", "raise MemoryError('out of memory')"),
        ("false", "raise MemoryError('out of memory')"),
        ("true", "time.sleep(999)"),
    ],
)
def test_the_restorer_fails_and_comes_back(rig, clip, tmp_path, composed, fault):
    flag = tmp_path / "broken"
    impatient = "from ghost_deblur_ros.streaming import deblur_stage; deblur_stage.FIRST_PATIENCE = 2"
    rig.launch({"max_delay": 1}, FAULTY_RESTORER.format(flag=str(flag), fault=fault) + impatient, composed=composed)
    stream = Stream(rig, clip)
    stream.until_restored()
    flag.touch()
    stream.expect_raw_frames_with_markers()
    rig.until(lambda: ("out of memory" if "Memory" in fault else "afresh") in rig.log)
    flag.unlink()
    stream.until_restored()


def test_four_times_too_many_frames_are_dropped_in_order_and_counted(rig, clip):
    from ghost_deblur_ros.ros.messages import image_message

    rig.launch({"max_delay": 0.25, "deblur": False}, SLOW_MARKERS)
    records = rig.listen("markers_json", "std_msgs/String")
    camera, image, backlog = rig.camera(), to_grey(clip[0][0].image)[:120, :160].copy(), []
    for stamp in range(1, 161):
        camera.publish(image_message(Frame(image, stamp)))
        time.sleep(0.025)
        backlog.append(stamp - (records[-1]["stamp_ns"] if records else 0))
    rig.until(lambda: records[-1]["stamp_ns"] == 160)
    stamps = [record["stamp_ns"] for record in records]
    assert stamps == sorted(set(stamps)) and len(stamps) < 80 and max(backlog) < 50  # unbounded, it would reach 120
    assert rig.until(lambda: sum(int(rig.status(node)["dropped"]) for node in ("gate", "markers")) == 160 - len(stamps))
    assert "overloaded" in rig.log and "lower the camera's rate" in rig.log


def test_ten_thousand_malformed_messages_kill_no_node(rig, clip):
    from ghost_deblur_ros.ros.messages import image_message, info_message

    rng, (frame, _) = np.random.default_rng(0), clip[0]
    rig.launch(tag_size="0.16")
    records, info = (
        rig.listen("markers_json", "std_msgs/String"),
        rig.publisher(rig.info_topic, "sensor_msgs/CameraInfo"),
    )
    camera, jpeg = rig.camera(), cv2.imencode(".jpg", frame.image[:48, :48])[1].tobytes()
    encodings = ["", "mono8", "mono16", "bgr8", "rgba16", "bayer_rggb8", "yuv422", "nv12", "32FC1", "\u00e9" * 300]

    def size():
        return int(rng.choice([0, 1, 15, 16, 17, 48, 8193, 2**31, 2**32 - 1]))

    def malformed_image():
        data, encoding = rng.bytes(int(rng.choice([0, 7, 768, 2304]))), str(rng.choice(encodings))
        return camera.msg_type(width=size(), height=size(), step=size(), encoding=encoding, data=data)

    def malformed_jpeg():
        data = bytearray(jpeg[: rng.integers(1, len(jpeg))])
        data[rng.integers(len(data))] = rng.integers(256)
        return camera.msg_type(format=str(rng.choice(encodings)), data=bytes(data))

    def malformed_info():
        k, d = (rng.choice([np.nan, np.inf, 0, -1, 500, 1e300], count).tolist() for count in (9, rng.integers(20)))
        model = str(rng.choice(["plumb_bob", "equidistant", "?"]))
        return info.msg_type(width=size(), height=size(), binning_x=size(), k=k, d=d, distortion_model=model)

    def flood(make, count):
        for _ in range(count):
            camera.publish(make())
            info.publish(malformed_info())
            time.sleep(0.002)

    flood(malformed_image, 3000)
    rig.node.destroy_publisher(camera)
    camera = rig.publisher(f"{rig.image_topic}/compressed", "sensor_msgs/CompressedImage")
    rig.connect(camera)
    flood(malformed_jpeg, 2000)
    rig.node.destroy_publisher(camera)
    camera = rig.camera()
    info.publish(info_message(frame, None, VGA))
    rig.connect()
    camera.publish(image_message(replace(frame, stamp_ns=77)))
    rig.until(lambda: records and records[-1]["stamp_ns"] == 77)
    assert "pose" in records[-1]["markers"][0] and int(rig.status("gate")["skipped"]) > 1000
    assert 1 <= rig.log.count("skipped a frame") < 30 and "Traceback" not in rig.log


@pytest.mark.parametrize("composed", ["true", "false"])
def test_ctrl_c_twice_exits_cleanly(rig, clip, composed):
    rig.launch(composed=composed)
    Stream(rig, clip).until_restored()
    rig.until(lambda: rig.status("citrus")["message"] and rig.status("overlay")["message"])
    for _, process in itertools.product(range(2), rig.processes.values()):
        process.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert {process.wait(30) for process in rig.processes.values()} == {0} and "Traceback" not in rig.log


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("tag_size:=-1", "tag_size must be"),
        ("tagsize:=1", "did you mean 'tag_size'"),
        ("model:=absent.pt", "absent.pt"),
    ],
)
def test_a_bad_setting_stops_start_up_with_one_line(ros, parameter, cause):
    command = [sys.executable, "-m", "ghost_deblur_ros.ros", "pipeline_node", "--ros-args", "-p", parameter]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == os.EX_CONFIG and len(result.stderr.splitlines()) == 1 and cause in result.stderr
