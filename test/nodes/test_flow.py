import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import ids, picture_of, square, video_packets
from rosbags import rosbag1

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.frame import Frame, to_grey
from ghost_deblur_ros.core.topics import IMAGE
from ghost_deblur_ros.io.bags.message_types import standard_types
from ghost_deblur_ros.io.bags.ros1_file import ROS1
from ghost_deblur_ros.io.bags.writing import _image, write_camera_bag
from ghost_deblur_ros.io.encodings import decode_message, stamp_ns
from ghost_deblur_ros.tools.synthesis.canopy import BOX_SIZE
from ghost_deblur_ros.tools.synthesis.flight import VGA


def stamps(messages):
    return [stamp_ns(message.header) for message in messages]


@pytest.mark.parametrize("composed", ["true", "false"])
def test_the_nodes_give_what_the_pipeline_gives(rig, clip, composed):
    frames = [frame for frame, _ in clip]
    rig.launch(composed=composed, tag_size="0.16")
    records, images = rig.listen("markers_json", "std_msgs/String"), rig.listen("image_restored", "sensor_msgs/Image")
    infos, markers = (
        rig.listen("camera_info", "sensor_msgs/CameraInfo"),
        rig.listen("markers", "visualization_msgs/MarkerArray"),
    )
    rig.listen("image_deblurred", "sensor_msgs/Image")
    annotated = rig.listen("image_annotated", "sensor_msgs/Image")  # watching must change no detection
    preview = rig.listen("image_annotated/compressed", "sensor_msgs/CompressedImage")
    rig.play(rig.camera(VGA, frames[0]), frames, records)
    rig.until(lambda: len(images) == len(infos) == len(markers) == len(frames) and annotated and preview)

    pipeline = Pipeline(tag_size=0.16, device="cpu")
    for frame, record, image, array in zip(frames, records, images, markers, strict=True):
        expected = pipeline(frame.image, VGA, frame.stamp_ns)
        assert (record["restored"], record["markers"]) == (expected.restored, expected.record()["markers"])
        assert decode_message(image).header == frame.header and np.array_equal(
            decode_message(image).image, expected.image
        )
        assert [(each.ns, each.id) for each in array.markers] == [(each.family, each.id) for each in expected.markers]
    assert {record["restored"] for record in records} == {True, False} and stamps(infos) == stamps(images)
    assert decode_message(annotated[0]).image.shape == decode_message(preview[0]).image.shape == (480, 1280, 3)
    assert "swift on CPU" in rig.log and rig.until(lambda: "swift on CPU" in rig.status("deblur").get("device", ""))


@pytest.mark.parametrize("composed", ["true", "false"])
@pytest.mark.parametrize("frames_per_stamp", [3, 1000])
def test_many_frames_in_flight_with_equal_stamps_keep_their_order_and_their_pixels(rig, composed, frames_per_stamp):
    from ghost_deblur_ros.ros.messages import image_message

    rig.launch({"second_look.thorough": False, "gate.method": "always"}, composed=composed)
    records = rig.listen("markers_json", "std_msgs/String")
    images = rig.listen("image_restored", "sensor_msgs/Image")
    rig.listen("image_deblurred", "sensor_msgs/Image")
    pictures = [picture_of([("tag36h11", number, square(160, 120, 70))]) for number in range(30)]
    frames = [Frame(picture, number // frames_per_stamp, "eye") for number, picture in enumerate(pictures)]
    camera = rig.camera()
    for number, frame in enumerate(frames):
        camera.publish(image_message(frame))
        time.sleep(0.005)
        rig.until(lambda number=number: len(records) > number - 4)  # or DDS might drop some on a slow machine
    rig.until(lambda: len(records) == len(images) == len(frames))

    stock = Pipeline(deblur=False)
    restored = [decode_message(message) for message in images]
    assert [[marker["id"] for marker in record["markers"]] for record in records] == [[n] for n in range(30)]
    assert [ids(stock(frame.image).markers) for frame in restored] == [[n] for n in range(30)]
    assert [frame.header for frame in restored] == [frame.header for frame in frames]
    assert sum(not np.array_equal(frame.image, raw) for frame, raw in zip(restored, pictures, strict=True)) >= 2


def test_the_nodes_work_each_alone_in_a_process(rig, clip):
    def start(name):
        arguments = ["-r", f"__ns:=/{rig.name}", "-r", f"image:={rig.image_topic}", "-p", "tag_size:=0.16"]
        command = [sys.executable, "-m", "ghost_deblur_ros.ros", f"{name}_node", "--ros-args", *arguments]
        rig.start(name, [*command, "-p", "max_delay:=60"])

    start("marker")
    records = rig.listen("markers_json", "std_msgs/String")
    blurred, _ = clip[8]
    camera = rig.camera(VGA, blurred)
    rig.play(camera, [blurred], records)
    assert any(marker["source"] == "second_look" and "pose" in marker for marker in records[0]["markers"])

    for name in ("gate", "deblur", "overlay"):
        start(name)
    annotated = rig.listen("image_annotated", "sensor_msgs/Image")
    rig.until(lambda: camera.get_subscription_count() == 2 and "restoring with" in rig.log)
    rig.connect()
    rig.play(camera, [replace(blurred, stamp_ns=9)], annotated)
    assert stamps(annotated) == [9] and rig.until(lambda: rig.status("deblur").get("frames") == "1")


def test_cameras_that_come_late_and_change(rig, clip):
    from rclpy.qos import qos_profile_sensor_data

    from ghost_deblur_ros.ros.messages import header_of, image_message

    rig.launch(tag_size="0.16")
    records, images = rig.listen("markers_json", "std_msgs/String"), rig.listen("image_restored", "sensor_msgs/Image")
    rig.until(lambda: f"no images on {rig.image_topic}" in rig.status("gate")["message"])
    frame = clip[0][0]

    camera = rig.camera(qos=qos_profile_sensor_data)
    rig.play(camera, [Frame(to_grey(frame.image), 1), Frame(frame.image[:300, :400].copy(), 2)], records)
    uyvy = image_message(Frame(to_grey(frame.image).repeat(2, 1), 3))
    uyvy.encoding, uyvy.width = "yuv422", 640
    camera.publish(uyvy)
    rig.until(lambda: len(records) == 3)

    rig.node.destroy_publisher(camera)
    camera = rig.publisher(f"{rig.image_topic}/compressed", "sensor_msgs/CompressedImage")
    rig.connect(camera)
    jpeg = cv2.imencode(".jpg", frame.image)[1].tobytes()
    camera.publish(camera.msg_type(header=header_of(replace(frame, stamp_ns=4)), format="jpeg", data=jpeg))
    rig.until(lambda: len(records) == len(images) == 4)

    assert [(each.encoding, each.width) for each in images] == [
        ("mono8", 640),
        ("bgr8", 400),
        ("bgr8", 640),
        ("bgr8", 640),
    ]
    assert all(record["markers"] and "pose" not in record["markers"][0] for record in records)
    assert rig.log.count("no poses") == 1 and "camera.calibration" in rig.log


def test_the_gate_can_be_changed_while_it_runs(rig, clip):
    rig.launch()
    records, threshold = rig.listen("markers_json", "std_msgs/String"), rig.listen("threshold", "std_msgs/Float32")
    camera, sharp = rig.camera(), clip[0][0]
    rig.play(camera, [sharp], records)
    assert "must be from" in rig.set_parameter("gate", "gate.sensitivity", -1).reason
    assert not rig.set_parameter("gate", "device", "cuda").successful
    assert rig.set_parameter("gate", "gate.threshold", 100_000).successful
    rig.play(camera, [replace(sharp, stamp_ns=sharp.stamp_ns + 1)], records)
    assert [record["restored"] for record in records] == [False, True]
    assert rig.until(lambda: threshold[1:])[0].data == 100_000


def test_citrus_runs_only_for_a_subscriber(rig, clip):
    rig.launch()
    records = rig.listen("markers_json", "std_msgs/String")
    camera = rig.camera()
    rig.play(camera, [clip[0][0]], records)
    image = np.full((480, 640, 3), (40, 90, 40), np.uint8)
    for radius in range(70, 0, -1):
        cv2.circle(image, (400 - (70 - radius) // 4, 200), radius, (10 + (70 - radius) // 2, 185 - radius, 250), -1)
    citrus = rig.listen("citrus", "vision_msgs/Detection2DArray")
    rig.connect()
    rig.play(camera, [Frame(image, 5, "eye")], citrus)
    (fruit,) = citrus[0].detections
    assert fruit.bbox.center.position.x == pytest.approx(400, abs=5)
    assert fruit.bbox.size_y == pytest.approx(BOX_SIZE * 140, abs=15)
    assert fruit.results[0].hypothesis.class_id == "citrus" and stamps(citrus) == [5]
    assert rig.until(lambda: rig.status("citrus").get("frames", "0") != "0") and rig.status("citrus")["frames"] == "1"


def test_without_optional_messages_only_their_outputs_are_off(rig, clip):
    rig.launch(
        tag_size="0.16", prelude="import sys; sys.modules.update(apriltag_msgs=None, vision_msgs=None, tf2_msgs=None)"
    )
    markers = rig.listen("markers", "visualization_msgs/MarkerArray")
    rig.play(rig.camera(VGA, clip[0][0]), [clip[0][0]], markers)
    assert markers[0].markers and rig.log.count("apriltag_msgs is not installed") == 1


def test_a_stereo_pair_stays_paired(rig, clip):
    from ghost_deblur_ros.ros.messages import image_message

    rig.launch({"camera.right_topic": f"/{rig.name}_right/image_raw"})
    lefts, rights = (rig.listen(f"{eye}image_restored", "sensor_msgs/Image") for eye in ("", "right/"))
    right = rig.publisher(f"/{rig.name}_right/image_raw", "sensor_msgs/Image")
    left, sharp, blurred = rig.camera(), clip[0][0].image, clip[8][0].image
    rig.connect(right)
    for stamp, images in enumerate([(sharp, sharp), (sharp, None), (sharp, blurred)]):
        for publisher, image in zip((left, right), images, strict=True):
            if image is not None:
                publisher.publish(image_message(Frame(image, stamp)))
    rig.until(lambda: len(lefts) == len(rights) == 2)
    assert stamps(lefts) == stamps(rights) == [0, 2]
    assert [np.array_equal(decode_message(each).image, sharp) for each in lefts] == [True, False]


def test_a_looping_bag_with_simulated_time(rig, clip, tmp_path):
    frames = [frame for frame, _ in clip[:3]]
    write_camera_bag(tmp_path / "bag", rig.image_topic, frames, VGA)
    clock, tf = rig.listen("/clock", "rosgraph_msgs/Clock"), rig.listen("/tf", "tf2_msgs/TFMessage")
    rig.launch(image="", bag=str(tmp_path / "bag"), loop="true", use_sim_time="true", tag_size="0.16")
    rig.until(lambda: len(tf) >= 7)
    heard, expected = stamps(each.transforms[0] for each in tf[:7]), [frame.stamp_ns for frame in frames] * 4
    assert heard == expected[expected.index(heard[0]) :][:7]
    assert {each.clock.sec for each in clock} == {frames[0].stamp_ns // 10**9}


def test_a_ros_1_bag_is_played(rig, tmp_path):
    store = standard_types(ROS1)
    frame = Frame(picture_of([("tag36h11", 3, square(160, 120, 80))]), 10**9, "eye")
    with rosbag1.Writer(tmp_path / "old.bag") as writer:
        connection = writer.add_connection(rig.image_topic, IMAGE, typestore=store)
        writer.write(connection, frame.stamp_ns, store.serialize_ros1(_image(store, frame), IMAGE))
    answers = rig.listen("markers_json", "std_msgs/String")
    rig.launch({"deblur": False}, bag=str(tmp_path / "old.bag"), loop="true")
    assert rig.until(lambda: answers)[0]["markers"][0]["id"] == 3


def test_the_demo_runs_through_the_nodes(ros, tmp_path):
    command = [sys.executable, "-m", "ghost_deblur_ros", "demo", "--frames", "10", "--out", tmp_path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "through the ROS 2 nodes" in output and "with deblurring" in output
    assert (
        list((tmp_path / "flight").glob("*.mcap")) and cv2.imread(str(tmp_path / "before_after.jpg")).shape[1] == 1280
    )


def test_rqt_opens_without_opencvs_qt_plugins(rig, tmp_path, monkeypatch):
    script = 'cp "$2" "$0.perspective"; echo "opened with $1 and plugins [$QT_QPA_PLATFORM_PLUGIN_PATH]"'
    (tmp_path / "rqt").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "rqt").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("QT_QPA_PLATFORM_PLUGIN_PATH", raising=False)
    rig.launch({"deblur": False}, rqt="true")
    rig.until(lambda: "opened with" in rig.log)
    assert "opened with --perspective-file and plugins []" in rig.log
    perspective = (tmp_path / "rqt.perspective").read_text()
    assert f"/{rig.name}/image_annotated" in perspective and "ghost_deblur" not in perspective


def test_an_h264_camera_is_read_and_a_damaged_packet_survived(rig):
    from ghost_deblur_ros.ros.messages import header_of

    rig.launch({"deblur": False})
    answers = rig.listen("markers_json", "std_msgs/String")
    camera = rig.publisher(f"{rig.image_topic}/compressed", "sensor_msgs/CompressedImage")
    rig.connect(camera)
    pictures = [picture_of([("tag36h11", number, square(160, 120, 80))]) for number in range(4)]
    for number, data in [(9, b""), (9, b"junk"), *video_packets(pictures, "libx264", tune="zerolatency")]:
        camera.publish(camera.msg_type(header=header_of(Frame(pictures[0], number)), format="h264", data=data))
        rig.until(lambda number=number: number == 9 or len(answers) > number)
    assert [(each["stamp_ns"], each["markers"][0]["id"]) for each in answers] == [(n, n) for n in range(4)]
