import os
import struct
import subprocess
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.io.bit_depth import BitDepth
from ghost_deblur_ros.io.encodings import decode_message

HEADER = SimpleNamespace(stamp=SimpleNamespace(sec=3, nanosec=7), frame_id="eye")
SIDE, R, G, B = 16, 200, 100, 50
Y, U, V = 123, 91, 175  # the same colour in BT.601, studio range
VALUES = {"r": R, "g": G, "b": B, "a": 255}


def image(encoding, rows, padding=0, **fields):
    data = b"".join(row + b"\xee" * padding for row in rows)
    usual = {"width": SIDE, "height": SIDE, "step": len(rows[0]) + padding, "is_bigendian": 0, "data": data}
    return SimpleNamespace(header=HEADER, encoding=encoding, **usual | fields)


def compressed(data, format="jpeg"):
    return SimpleNamespace(header=HEADER, format=format, data=data)


def rows_of(name, pack):
    if name.startswith("bayer_"):
        return [b"".join(pack(VALUES[c]) for c in pair) * (SIDE // 2) for pair in (name[6:8], name[8:])] * (SIDE // 2)
    return [b"".join(pack(VALUES[c]) for c in name) * SIDE] * SIDE


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("order", ["", "<", ">"])
@pytest.mark.parametrize("name", ["rgb", "bgr", "rgba", "bgra", "bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"])
def test_colour_layouts(name, order, padding):
    rows = rows_of(name, lambda value: struct.pack(order + "H", value * 256 + 9) if order else bytes([value]))
    frame = decode_message(image(name + ("16" if order else "8"), rows, padding, is_bigendian=order == ">"))
    assert frame.image.shape == (SIDE, SIDE, 3) and (frame.image == (B, G, R)).all()
    assert frame.header == (3_000_000_007, "eye")


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("yuv422", [bytes([U, Y, V, Y]) * 8] * 16),
        ("uyvy", [bytes([U, Y, V, Y]) * 8] * 16),
        ("yuv422_yuy2", [bytes([Y, U, Y, V]) * 8] * 16),
        ("yuyv", [bytes([Y, U, Y, V]) * 8] * 16),
        ("nv12", [bytes([Y]) * 16] * 16 + [bytes([U, V]) * 8] * 8),
        ("nv21", [bytes([Y]) * 16] * 16 + [bytes([V, U]) * 8] * 8),
    ],
)
def test_yuv_layouts(encoding, rows, padding):
    assert np.abs(decode_message(image(encoding, rows, padding)).image - np.array([B, G, R])).max() <= 2


@pytest.mark.parametrize(("encoding", "form", "big"), [("mono8", "B", 0), ("mono16", "<H", 0), ("mono16", ">H", 1)])
def test_mono_stays_mono_and_keeps_its_rows(encoding, form, big):
    rows = [struct.pack(form, row if form == "B" else row * 256) * SIDE for row in range(SIDE)]
    assert (decode_message(image(encoding, rows, 3, is_bigendian=big)).image == np.arange(SIDE)[:, None]).all()


@pytest.mark.parametrize("encoding", ["mono16", "16UC1"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("at_top", [False, True])
def test_a_sensors_bits_fill_the_range_and_a_dark_frame_stays_dark(encoding, bits, at_top):
    depth = BitDepth()
    for brightest in (250, 20):
        levels = np.random.default_rng(0).uniform(0, brightest, (SIDE, SIDE))
        values = (levels * 2 ** (bits - 8)).astype("<u2") << (16 - bits if at_top else 0)
        frame = decode_message(image(encoding, [row.tobytes() for row in values]), depth)
        assert np.array_equal(frame.image, levels.astype(np.uint8))


def test_compressed_images():
    colour, grey = np.full((SIDE, SIDE, 3), (B, G, R), np.uint8), np.full((SIDE, SIDE), 77, np.uint8)
    mosaic = np.tile(np.array([[R, G], [G, B]], np.uint8), (8, 8))
    cases = [
        (colour, ".png", "rgb8; png compressed bgr8", colour),
        (colour[..., ::-1], ".png", "rgb8; png compressed rgb8", colour),
        (grey, ".jpg", "jpeg", grey),
        (grey.astype(np.uint16) * 256, ".png", "mono16; png compressed ", grey),
        (grey.astype(np.uint16) * 4 + 1, ".png", "16UC1; png compressed ", grey),
        (mosaic, ".png", "bayer_rggb8; png compressed ", colour),
        (mosaic, ".png", "bayer_rggb8; png compressed mono8", mosaic),
        (mosaic, ".tiff", "bayer_rggb8; tiff compressed ", colour),
        (colour[..., ::-1], ".tiff", "rgb8; tiff compressed ", colour),
        (colour, ".tiff", "bgr8; tiff compressed ", colour),
    ]
    for stored, suffix, format, expected in cases:
        assert np.array_equal(decode_message(compressed(cv2.imencode(suffix, stored)[1], format)).image, expected)


def png_claiming(side):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + chunk + struct.pack(">I", zlib.crc32(chunk)) + b"\0\0\0\0IDAT"


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image("mono8", [b""], width=0, height=0), "empty"),
        (image("mono8", [b"ab"] * 2, width=2, height=2), "too small"),
        (image("mono8", [b"a"], width=8193, height=4_000_000_000), "too large"),
        (image("32FC1", [bytes(64)] * 16), "unknown encoding '32FC1'"),
        (image("bgr8", [bytes(16)] * 16), "step is 16"),
        (image("mono8", [bytes(16)] * 15), "the data has 240 bytes"),
        (image("yuyv", [bytes(34)] * 16, width=17), "even width"),
        (image("nv12", [bytes(16)] * 16), "the data has"),
        (compressed(b""), "not an image"),
        (compressed(png_claiming(9000)), "too large"),
        (compressed(png_claiming(100_000)), "too large"),
        (compressed(png_claiming(100)), "damaged"),
        (compressed(b"", "16UC1; compressedDepth png"), "depth"),
    ],
)
def test_bad_messages_name_their_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_message(message)


# cv_bridge is built for the system's Python and NumPy, so it runs in a process of its own.
DEBIAN_PYTHON = "/usr/bin/python3"
CV_BRIDGE = """
import sys, cv_bridge, sensor_msgs.msg
encoding, wanted, side = sys.argv[1], sys.argv[2], int(sys.argv[3])
data = sys.stdin.buffer.read()
message = sensor_msgs.msg.Image(height=side, width=side, encoding=encoding, step=len(data) // side, data=data)
sys.stdout.buffer.write(cv_bridge.CvBridge().imgmsg_to_cv2(message, wanted).tobytes())
"""


@pytest.mark.parametrize(
    ("encoding", "size"),
    [("mono8", 1), ("rgb8", 3), ("bgra8", 4), ("rgba8", 4), ("rgb16", 6), ("yuv422", 2)]
    + [(f"bayer_{order}8", 1) for order in ("rggb", "bggr", "gbrg", "grbg")],
)
def test_agrees_with_cv_bridge(encoding, size):
    if subprocess.run(f"{DEBIAN_PYTHON} -c 'import cv_bridge'", shell=True, capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("it needs Debian's python3-cv-bridge, or ROS's")
    rng = np.random.default_rng(0)
    message = image(encoding, [rng.bytes(SIDE * size) for _ in range(SIDE)])
    wanted = "mono8" if encoding == "mono8" else "bgr8"
    command = [DEBIAN_PYTHON, "-c", CV_BRIDGE, encoding, wanted, str(SIDE)]
    pixels = subprocess.run(command, input=bytes(message.data), stdout=subprocess.PIPE, check=True).stdout
    theirs = np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE, -1).squeeze()
    assert np.abs(decode_message(message).image.astype(int) - theirs).max() <= 1
