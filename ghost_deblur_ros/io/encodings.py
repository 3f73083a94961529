"""Turns the pixels of sensor_msgs images into mono or BGR arrays, in place of cv_bridge, which breaks under NumPy 2."""

from typing import Any

import cv2
import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array, Frame, check_size, is_mono
from ghost_deblur_ros.io.bit_depth import BitDepth
from ghost_deblur_ros.io.pictures import decode_picture

# Name without its bit depth: channels, conversion. OpenCV names a Bayer order by its second row and column.
_BY_DEPTH = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
# Encoding: bytes per value, channels, conversion.
_PACKED = {f"{name}{bits}": (bits // 8, *layout) for name, layout in _BY_DEPTH.items() for bits in (8, 16)} | {
    "8uc1": (1, 1, None),
    "8uc3": (1, 3, None),
    "16uc1": (2, 1, None),
    "16uc3": (2, 3, None),
    "yuv422": (1, 2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": (1, 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (1, 2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": (1, 2, cv2.COLOR_YUV2BGR_YUY2),
}
_SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_DEPTH = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}  # type, and metres a unit: REP 118


def decode_message(message: Any, depth: BitDepth | None = None) -> Frame:
    """Takes an Image or a CompressedImage, from rclpy or from rosbags."""
    decode = _decompressed if hasattr(message, "format") else _unpacked
    image = decode(message, depth or BitDepth())
    return Frame(image, stamp_ns(message.header), message.header.frame_id)


def decode_depth(message: Any) -> Array:
    """In metres."""
    if message.encoding.lower() not in _DEPTH:
        raise InputError(f"depth must be 16UC1 in millimetres or 32FC1 in metres, not {message.encoding[:40]!r}")
    kind, unit = _DEPTH[message.encoding.lower()]
    check_size(message.width, message.height)
    return _values(message, kind, 1)[..., 0] * np.float32(unit)


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def image_fields(image: Array) -> dict[str, Any]:
    """The fields of an Image message other than its header and data."""
    (height, width) = image.shape[:2]
    mono = is_mono(image)
    encoding, step = ("mono8", width) if mono else ("bgr8", 3 * width)
    return {"height": height, "width": width, "encoding": encoding, "is_bigendian": 0, "step": step}


def _unpacked(message: Any, depth: BitDepth) -> Array:
    if not hasattr(message, "step"):
        raise InputError(f"the codec {message.encoding[:40]!r} is not H.264 or H.265")
    width = message.width
    height = message.height
    step = message.step
    encoding = message.encoding.lower()
    check_size(width, height)
    data = np.frombuffer(message.data, np.uint8)
    if encoding in _SEMI_PLANAR:
        if width % 2 or height % 2:
            raise InputError(f"{encoding} needs an even width and height, not {width}x{height}")
        if 2 * step == 3 * width and len(data) == step * height:  # some drivers count the colour plane into step
            step = width
        return cv2.cvtColor(_rows(data, height * 3 // 2, step, width), _SEMI_PLANAR[encoding])
    if encoding not in _PACKED:
        raise InputError(f"unknown encoding {message.encoding[:40]!r}")
    size, channels, conversion = _PACKED[encoding]
    if channels == 2 and width % 2:
        raise InputError(f"{encoding} needs an even width, not {width}")
    image = depth.to_bytes(_values(message, f"u{size}", channels))
    if conversion is not None:
        return cv2.cvtColor(image, conversion)
    return image[..., 0] if channels == 1 else image


def _values(message: Any, kind: str, channels: int) -> Array:
    value = np.dtype(f"{'>' if message.is_bigendian else '<'}{kind}")
    used = message.width * channels * value.itemsize
    rows = _rows(np.frombuffer(message.data, np.uint8), message.height, message.step, used)
    return np.ascontiguousarray(rows).view(value).reshape(message.height, message.width, channels)


def _rows(data: Array, count: int, step: int, used: int) -> Array:
    if step < used:
        raise InputError(f"step is {step} bytes, but a row needs {used}")
    if len(data) < count * step:
        raise InputError(f"the data has {len(data)} bytes, but {count} rows of {step} need {count * step}")
    return data[: count * step].reshape(count, step)[:, :used]


def _decompressed(message: Any, depth: BitDepth) -> Array:
    """`format` is a codec's name, or as image_transport writes it: `rgb8; jpeg compressed bgr8`.

    Its last word is what the image was converted to. Without one, the picture holds the camera's own encoding.
    """
    original, _, transport = message.format.lower().partition(";")
    if "compresseddepth" in transport:
        raise InputError("compressedDepth holds depth, not a camera image")
    image = decode_picture(bytes(message.data), depth)
    _, is_image_transport, converted = transport.partition("compressed")
    stored = converted.strip() or original.strip()
    if is_mono(image):
        conversion = _PACKED[stored][2] if stored.startswith("bayer") and stored in _PACKED else None
    else:
        conversion = cv2.COLOR_RGB2BGR if is_image_transport and stored.startswith("rgb") else None
    return image if conversion is None else cv2.cvtColor(image, conversion)
