"""Writes video files through PyAV, each frame at its own time."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic
from ghost_deblur_ros.core.frame import Array, Frame, is_mono
from ghost_deblur_ros.io.videos import AVI_TICK

H264 = "libx264", "yuv420p", {"crf": "17", "preset": "superfast"}
# By suffix: the codec, its pixel format and its options.
ENCODERS = {
    ".mp4": H264,
    ".mov": H264,
    ".mkv": ("ffv1", "bgr0", {}),
    ".avi": ("mjpeg", "yuvj420p", {"qmin": "2", "qmax": "2"}),
}
TICK = Fraction(1, 90_000)  # s, MPEG's own
STEADY_WITHIN = 0.1  # periods


def steady_frames(images: Iterable[Array], rate: float) -> Iterator[Frame]:
    return (Frame(image, round(number * 1e9 / rate)) for number, image in enumerate(images))


def write_video(path: Path, frames: Iterable[Frame], rate: float) -> None:
    """Stamps count from 0, and `rate` is their mean one."""
    suffix = path.suffix.lower()
    mean_rate = Fraction(rate).limit_denominator(1001)
    try:
        with atomic(path) as partial:
            encoded = partial.with_suffix(".nut") if suffix == ".avi" else partial
            times = _encode(encoded, iter(frames), mean_rate, *ENCODERS[suffix])
            if suffix == ".avi":
                is_steady = all(abs(time * mean_rate - number) < STEADY_WITHIN for number, time in enumerate(times))
                _remux(encoded, partial, 1 / mean_rate if is_steady else AVI_TICK)
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from error


def _encode(
    path: Path, frames: Iterator[Frame], rate: Fraction, codec: str, pixel_format: str, options: dict[str, str]
) -> list[Fraction]:
    """Returns each frame's time."""
    if (first := next(frames, None)) is None:
        raise InputError("there are no frames to write")
    height, width = first.image.shape[:2]
    times: list[Fraction] = []
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream(codec, rate, dict(options))
        encoder = stream.codec_context
        encoder.height = height
        encoder.width = width
        encoder.pix_fmt = pixel_format.replace("420", "444") if height % 2 or width % 2 else pixel_format
        encoder.thread_type = "AUTO"
        encoder.time_base = stream.time_base = TICK
        for frame in chain([first], frames):
            if frame.image.shape[:2] != (height, width):
                raise InputError("the frames differ in size, which a video cannot hold; write to a folder")
            earliest = times[-1] + AVI_TICK if times else Fraction(0)  # no container tells closer frames apart
            times.append(max(Fraction(frame.stamp_ns, 10**9), earliest))
            picture = av.VideoFrame.from_ndarray(frame.image, "gray" if is_mono(frame.image) else "bgr24")
            picture.time_base = TICK
            picture.pts = round(times[-1] / TICK)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return times


def _remux(source: Path, target: Path, tick: Fraction) -> None:
    """AVI has one frame rate, which must be known at its start, and holds other times as skipped frames."""
    with av.open(str(source)) as reader, av.open(str(target), "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        stream.time_base = tick
        for packet in reader.demux():
            if packet.size:
                packet.stream = stream
                writer.mux(packet)
