import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from helpers import background, messages_of, run
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.typesys import Stores, get_typestore

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.topics import IMAGE
from ghost_deblur_ros.io.bags.writing import _image
from ghost_deblur_ros.io.sources import open_source

STORE, NEVER = get_typestore(Stores.ROS2_HUMBLE), QosTime(0, 0)
SENSOR = Qos(
    QosHistory.KEEP_LAST,
    5,
    QosReliability.BEST_EFFORT,
    QosDurability.VOLATILE,
    NEVER,
    NEVER,
    QosLiveliness.AUTOMATIC,
    NEVER,
    False,
)
PICTURE, COUNT = background(0, 240, 320), 20


def record(path, storage, compression=None, topics=("/eye/image",), stamps=range(COUNT)):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = [
            writer.add_connection(topic, IMAGE, typestore=STORE, offered_qos_profiles=[SENSOR]) for topic in topics
        ]
        for stamp in stamps:
            for connection in connections:
                writer.write(
                    connection, stamp * 10**8, STORE.serialize_cdr(_image(STORE, Frame(PICTURE, stamp)), IMAGE)
                )
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def stamps_in(path):
    with open_source(path) as source:
        frames = [shot.frame for shot in source.shots]
    assert all(np.array_equal(frame.image, PICTURE) for frame in frames)
    return [frame.stamp_ns for frame in frames], " ".join(source.notes)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_a_restored_bag_keeps_its_format_and_gets_each_camera(tmp_path, storage, compression):
    topics = "/stereo/left", "/stereo/right", "/down/image_raw"
    file = record(tmp_path / "in", storage, compression, topics, range(2))
    assert run("restore", tmp_path / "in", tmp_path / "out", *(f"--topic={topic}" for topic in topics)) == 0
    assert (tmp_path / "out" / file.name.replace("in", "out")).is_file()
    assert set(messages_of(tmp_path / "in")) < set(messages_of(tmp_path / "out"))
    with AnyReader([tmp_path / "out"]) as reader:
        assert set(reader.topics) == {
            *topics,
            "/stereo/left_restored",
            "/stereo/right_restored",
            "/down/image_restored",
        }
        assert all((each.msgcount, each.ext.offered_qos_profiles) == (2, [SENSOR]) for each in reader.connections)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bare_file_is_a_bag(tmp_path, storage):
    assert stamps_in(record(tmp_path / "bag", storage)) == (list(range(COUNT)), "")


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("zeros", [0, 5000])
def test_a_split_bag_that_lost_power_gives_its_whole_messages(tmp_path, storage, zeros):
    (bag := tmp_path / "bag").mkdir()
    first, last = (
        record(tmp_path / "a", storage, "FILE"),
        record(tmp_path / "b", storage, stamps=range(COUNT, 2 * COUNT)),
    )
    shutil.copy(first, bag / f"bag_0{last.suffix}.zstd")
    (cut := bag / f"bag_1{last.suffix}").write_bytes(
        data := last.read_bytes()[: last.stat().st_size * 2 // 3] + bytes(zeros)
    )
    stamps, note = stamps_in(bag)
    assert (
        stamps == list(range(len(stamps))) and 1.4 * COUNT < len(stamps) < 1.7 * COUNT and "not closed properly" in note
    )
    assert stamps_in(cut)[0] == stamps[COUNT:] and cut.read_bytes() == data and len(list(bag.iterdir())) == 2
    assert run("restore", bag, tmp_path / "out") == 0 and len(messages_of(tmp_path / "out")) == 2 * len(stamps)


def test_messages_in_a_write_ahead_log_are_not_lost(tmp_path):
    file = record(tmp_path / "bag", "SQLITE3")
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT id + 100, topic_id, timestamp + 10000000000, data FROM messages")
        database.commit()
        shutil.copytree(tmp_path / "bag", tmp_path / "crashed")
    assert len(stamps_in(tmp_path / "crashed")[0]) == 2 * COUNT
