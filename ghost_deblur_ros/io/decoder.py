"""Decodes one camera's messages, whatever their type."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.io.bit_depth import BitDepth
from ghost_deblur_ros.io.encodings import decode_message, stamp_ns

if TYPE_CHECKING:
    from ghost_deblur_ros.io.video_packets import PacketDecoder

# FFmpeg's decoder, by what drivers call the codec or its encoder.
VIDEO_CODECS = {"h264": re.compile(r"[hx][._]?264|\bavc"), "hevc": re.compile(r"[hx][._]?265|hevc")}

Undecoded = tuple[int, Callable[[], Frame]]  # the stamp, and what decodes the frame


class CameraDecoder:
    def __init__(self) -> None:
        self._depth = BitDepth()
        self._videos: dict[str, PacketDecoder] = {}

    def __call__(self, message: Any) -> list[Undecoded]:
        """Takes every message, in order. A still picture costs nothing until it is wanted; video is decoded at once."""
        if not (codec := _video_codec(message)):
            return [(stamp_ns(message.header), partial(decode_message, message, self._depth))]
        if codec not in self._videos:
            from ghost_deblur_ros.io.video_packets import PacketDecoder  # slow to import

            self._videos[codec] = PacketDecoder(codec)
        return list(map(_decoded, self._videos[codec](message)))

    def finish(self) -> list[Undecoded]:
        """The frames that a video codec still holds."""
        return [_decoded(frame) for video in self._videos.values() for frame in video(None)]


def _video_codec(message: Any) -> str:
    name = (message.format if hasattr(message, "format") else message.encoding).lower()
    return next((codec for codec, pattern in VIDEO_CODECS.items() if pattern.search(name)), "")


def _decoded(frame: Frame) -> Undecoded:
    return frame.stamp_ns, lambda: frame
