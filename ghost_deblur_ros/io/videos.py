"""Reads video files through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import USUAL_RATE, Array, Frame, check_size
from ghost_deblur_ros.io.bit_depth import BitDepth

AVI_TICK = Fraction(1, 1000)  # s; an AVI of variable rate claims a frame for each
WHOLE_SHARE = 0.95  # of the length in a header, which is only an estimate
NOT_FOOTAGE = {"tty", "concat", "hls"}  # FFmpeg would draw a text file, or follow a list of other files


def image_of(picture: Any, depth: BitDepth) -> Array:
    """Upright, and mono or BGR."""
    check_size(picture.width, picture.height)
    is_grey = picture.format.name.startswith("gray")
    if picture.format.components[0].bits == 16:
        image = depth.to_bytes(picture.to_ndarray(format="gray16le" if is_grey else "rgb48le"))
        image = image if is_grey else image[..., ::-1]
    else:
        image = picture.to_ndarray(format="gray" if is_grey else "bgr24")
    return np.ascontiguousarray(np.rot90(image, round(picture.rotation / 90)))


@contextmanager
def open_video(path: Path) -> Iterator["Video"]:
    refusal = InputError(f"{path} is not a bag, a video or an image that can be read")
    try:
        container = av.open(str(path.resolve()))
    except av.FFmpegError as error:
        raise refusal from error
    with container:
        stream = container.streams.best("video")
        if stream is None or stream.codec_context is None or container.format.name in NOT_FOOTAGE:
            raise refusal
        yield Video(path, stream)


class Video:
    def __init__(self, path: Path, stream: Any) -> None:
        self._stream = stream
        stream.codec_context.thread_type = "AUTO"
        self._is_avi = stream.container.format.name == "avi"
        if stream.codec_context.width:
            check_size(stream.codec_context.width, stream.codec_context.height)
        self.rate = float(stream.average_rate or stream.guessed_rate or USUAL_RATE)
        self.count: int = stream.frames
        self.notes: list[str] = []
        if not self.count or (self._is_avi and stream.time_base <= AVI_TICK):
            self._measure(path)

    def __iter__(self) -> Iterator[Frame | InputError]:
        """Each frame with its own time, counted from the first; or why a frame is lost."""
        depth = BitDepth()
        first_pts = None
        stamp_ns = -round(1e9 / self.rate)
        for picture in self._pictures():
            if isinstance(picture, InputError):
                yield picture
                continue
            pts = picture.dts if self._is_avi and self._stream.codec_context.has_b_frames else picture.pts
            if pts is None:  # a bare stream has no times, and AVI only those of decoding
                stamp_ns += round(1e9 / self.rate)
            else:
                first_pts = pts if first_pts is None else first_pts
                stamp_ns = round((pts - first_pts) * self._stream.time_base * 10**9)
            yield Frame(image_of(picture, depth), stamp_ns)

    def _measure(self, path: Path) -> None:
        """Counts the frames, without decoding them."""
        times: list[Any] = []
        end = 0.0
        with av.open(str(path.resolve())) as container, suppress(av.FFmpegError):
            for packet in container.demux():
                if packet.size and packet.stream_index == self._stream.index:
                    times.append(packet.pts)
                if packet.pts is not None:
                    end = max(end, float(packet.pts * packet.time_base))
        self.count = len(times)
        if None in times or len(set(times)) < 2:
            return
        seconds = float((max(times) - min(times)) * self._stream.time_base)
        if abs(seconds * self.rate - (self.count - 1)) > 0.5:
            self.rate = (self.count - 1) / seconds
        stated = (self._stream.container.duration or 0) / av.time_base
        if end + 1 < WHOLE_SHARE * stated:
            self.notes.append(f"{path} ends after {end:.1f} of its {stated:.1f} s, so it may be cut short")

    def _pictures(self) -> Iterator[Any]:
        try:
            for packet in self._stream.container.demux(self._stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError as error:
                    yield InputError(f"a frame is damaged: {error.strerror}")
        except av.FFmpegError as error:
            yield InputError(f"the rest of the video is damaged: {error.strerror}")
