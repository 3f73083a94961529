"""Bags as other recorders, releases and accidents leave them."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import yaml
import zstandard
from helpers import detected, frames_in, messages_of, picture_of, run, square, video_packets
from mcap.reader import make_reader
from mcap.writer import IndexType, Writer
from rosbags import rosbag2

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.topics import CAMERA_INFO, COMPRESSED_IMAGE, FFMPEG_PACKET, IMAGE
from ghost_deblur_ros.io.bags.message_types import standard_types, types_for
from ghost_deblur_ros.io.bags.storage import Channel
from ghost_deblur_ros.io.bags.writing import _header, _image, _info
from ghost_deblur_ros.tools.synthesis.flight import VGA

STORE = standard_types("cdr")
FRAMES = [
    Frame(picture_of([("tag36h11", number, square(160, 120, 80))]), (number + 1) * 10**8, "eye") for number in range(6)
]
IMAGES = [bytes(STORE.serialize_cdr(_image(STORE, frame), IMAGE)) for frame in FRAMES]
QOS = """- {history: 1, depth: 5, reliability: 2, durability: 2, liveliness: 1, avoid_ros_namespace_conventions: false,
  deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0}, liveliness_lease_duration: {sec: 0, nsec: 0}}"""
EACH_ID = [[number] for number in range(6)]


def write_mcap(path, topics, **options):
    """`topics` has a schema's name, encoding and data, a serialisation and the messages for each."""
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as stream:
        writer = Writer(stream, **options)
        writer.start("ros2")
        for topic, (*schema, serialization, messages) in topics.items():
            channel = writer.register_channel(topic, serialization, writer.register_schema(*schema))
            for number, data in enumerate(messages):
                writer.add_message(channel, number * 10**8, data, publish_time=7, sequence=number)
        writer.add_attachment(0, 0, "robot.urdf", "text/xml", b"<robot/>")
        writer.add_metadata("flight", {"pilot": "auto"})
        writer.finish()
    return path


def plain(msgtype, messages):
    return msgtype, "ros2msg", b"", "cdr", messages


def write_folder(path, storage):
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage]) as writer:
        for topic in ("/eye/image", "/status"):
            connection = writer.add_connection(topic, IMAGE, typestore=STORE)
            for number, data in enumerate(IMAGES):
                writer.write(connection, number, data)
    return path


def edit_metadata(bag, change):
    content = yaml.safe_load((bag / "metadata.yaml").read_text())
    change(content["rosbag2_bagfile_information"])
    (bag / "metadata.yaml").write_text(yaml.safe_dump(content))


def found(capsys, *arguments):
    return [[marker["id"] for marker in line["markers"]] for line in detected(capsys, *arguments, "--no-deblur")]


def restore(source, output):
    return run("restore", source, output, "--topic=/eye/image", "--set=deblur=false")


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("key", ["offered_qos_profiles", "type_description_hash", "name"])
def test_metadata_that_differs_from_the_storage_loses_nothing(tmp_path, storage, key):
    bag = write_folder(tmp_path / "in", storage)
    original = messages_of(bag)

    def change(content):
        for topic in content["topics_with_message_count"]:
            topic["topic_metadata"][key] = QOS if key == "offered_qos_profiles" else "other"

    edit_metadata(bag, change)
    assert restore(bag, tmp_path / "out") == 0
    assert [each for each in messages_of(tmp_path / "out") if "restored" not in each[0]] == original
    assert ("depth: 5" in (tmp_path / "out" / "metadata.yaml").read_text()) == (key == "offered_qos_profiles")


def test_a_type_that_the_bag_does_not_define_is_copied(tmp_path):
    bag = write_folder(tmp_path / "in", "SQLITE3")
    with closing(sqlite3.connect(bag / "in.db3")) as database:  # as Humble writes it
        database.executescript(
            "DROP TABLE message_definitions; ALTER TABLE topics DROP type_description_hash;"
            "UPDATE topics SET type = 'rover/msg/Status' WHERE name = '/status'"
        )
    assert restore(bag, tmp_path / "out") == 0
    assert [data for topic, _, data in messages_of(tmp_path / "out") if topic == "/status"] == IMAGES


@pytest.mark.parametrize(
    "options", [{}, {"use_chunking": False}, {"use_statistics": False}, {"index_types": IndexType.CHUNK}]
)
def test_topics_that_we_cannot_read_stop_nothing_and_are_copied_whole(tmp_path, capsys, options):
    topics = {
        "/eye/image": plain("sensor_msgs/Image", IMAGES),
        "/reset/_service_event": ("rover/srv/Reset_Event", "ros2msg", b"no --- definition {", "cdr", [b"1"]),
        "/log": ("foxglove.Log", "protobuf", b"\xff\xfe", "protobuf", [b"2", b"3"]),
    }
    bag = write_mcap(tmp_path / "in.mcap", topics, **options)
    assert found(capsys, bag) == EACH_ID and restore(bag, tmp_path / "out") == 0
    with (tmp_path / "out" / "out.mcap").open("rb") as stream:
        reader = make_reader(stream)
        for topic, (_, encoding, _, serialization, messages) in topics.items():
            copied = [
                (s.encoding, c.message_encoding, m.data, m.publish_time) for s, c, m in reader.iter_messages([topic])
            ]
            assert copied == [(encoding, serialization, data, 7) for data in messages]
        assert [file.data for file in reader.iter_attachments()] == [b"<robot/>"]
        assert {"pilot": "auto"} in [entry.metadata for entry in reader.iter_metadata()]


def test_compressed_messages_need_no_metadata(tmp_path, capsys):
    write_mcap(tmp_path / "in" / "in_0.mcap", {"/eye/image": plain(IMAGE, list(map(zstandard.compress, IMAGES)))})
    assert found(capsys, tmp_path / "in") == EACH_ID and restore(tmp_path / "in", tmp_path / "out") == 0
    assert [data for topic, _, data in messages_of(tmp_path / "out") if topic == "/eye/image"] == IMAGES


def test_what_is_missing_or_left_out_is_named(tmp_path, capsys):
    bag = write_folder(tmp_path / "in", "SQLITE3")
    (bag / "stray.db3").write_bytes((bag / "in.db3").read_bytes())
    edit_metadata(bag, lambda content: content.update(message_count=20))
    assert restore(bag, tmp_path / "out") == 0
    said = capsys.readouterr().err
    assert "only 12 of the 20 messages" in said and "stray.db3" in said
    edit_metadata(bag, lambda content: content["relative_file_paths"].append("in_1.db3"))
    assert restore(bag, tmp_path / "again") == 1 and "in_1.db3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("topics", "cause"),
    [
        ({"/imu": plain("sensor_msgs/msg/Imu", [b"", b""])}, "it holds /imu (2 of sensor_msgs/msg/Imu)"),
        ({"/eye/image": plain(IMAGE, [b"\0\1\0\0junk"] * 2)}, "a message is damaged"),
    ],
)
def test_a_bag_without_a_usable_frame_is_refused(tmp_path, capsys, topics, cause):
    assert run("restore", write_mcap(tmp_path / "in.mcap", topics), tmp_path / "out") == 1
    assert cause in capsys.readouterr().err.splitlines()[-1] and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("topic", "cause"),
    [("/eye/camera_info", "'Inverse Brown Conrady' is not"), ("/lens", "set camera.info_topic to one of: /lens")],
)
def test_the_true_reason_for_no_calibration_is_given(tmp_path, capsys, topic, cause):
    info = replace(_info(STORE, FRAMES[0], VGA), distortion_model="Inverse Brown Conrady", d=np.full(5, 0.1))
    topics = {
        "/eye/image": plain(IMAGE, IMAGES),
        topic: plain(CAMERA_INFO, [bytes(STORE.serialize_cdr(info, CAMERA_INFO))]),
    }
    assert run("detect", write_mcap(tmp_path / "in.mcap", topics), "--tag-size=0.1") == 0
    assert capsys.readouterr().err.count(cause) == 1


def packet_message(msgtype, frame, codec, data):
    store = types_for(Channel("", msgtype))
    fields = {"width": 320, "height": 240, "encoding": codec, "pts": 0, "flags": 0, "is_bigendian": False}
    fields = fields if msgtype == FFMPEG_PACKET else {"format": codec}
    message = store.types[msgtype](header=_header(store, frame), data=np.frombuffer(data, np.uint8), **fields)
    return bytes(store.serialize_cdr(message, msgtype))


@pytest.mark.parametrize(
    ("msgtype", "encoder", "codec"),
    [
        (COMPRESSED_IMAGE, "libx264", "h264"),
        (COMPRESSED_IMAGE, "libx265", "H265"),
        (FFMPEG_PACKET, "libx264", "libx264"),
        (FFMPEG_PACKET, "libx265", "hevc;yuv420p;bgr8;bgr8"),
    ],
)
def test_video_topics_give_each_frame_with_its_own_stamp(tmp_path, capsys, msgtype, encoder, codec):
    packets = video_packets([frame.image for frame in FRAMES], encoder)
    assert [number for number, _ in packets] != sorted(number for number, _ in packets)
    messages = [packet_message(msgtype, FRAMES[number], codec, data) for number, data in packets]
    bag = write_mcap(tmp_path / "in.mcap", {"/eye/image/ffmpeg": plain(msgtype, messages)})
    assert found(capsys, bag) == EACH_ID and restore(bag, tmp_path / "out") == 0
    restored = frames_in(tmp_path / "out", "/eye/image_restored")
    assert [frame.header for frame in restored] == [frame.header for frame in FRAMES]


def test_packets_before_the_first_keyframe_are_accounted_for(tmp_path, capsys):
    packets = video_packets([frame.image for frame in FRAMES], "libx264", g="3", bf="0", sc_threshold="0")
    messages = [packet_message(COMPRESSED_IMAGE, FRAMES[number], "h264", data) for number, data in packets[1:]]
    lines = found(capsys, write_mcap(tmp_path / "in.mcap", {"/eye/image": plain(COMPRESSED_IMAGE, messages)}))
    assert sorted(lines) == [[], [], [3], [4], [5]]
