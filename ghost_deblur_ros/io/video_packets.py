"""H.264 and H.265 on a topic. A packet needs those before it, and may give its frame only after later ones."""

from itertools import count
from typing import Any

import av

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.io.bit_depth import BitDepth
from ghost_deblur_ros.io.encodings import stamp_ns
from ghost_deblur_ros.io.videos import image_of

MOST_WAITING = 64  # headers; a codec holds back at most 16 frames


class PacketDecoder:
    def __init__(self, codec: str) -> None:
        self._codec: Any = av.CodecContext.create(codec, "r")
        self._depth = BitDepth()
        self._headers: dict[int, tuple[int, str]] = {}
        self._numbers = count()

    def __call__(self, message: Any | None) -> list[Frame]:
        """The frames that this message completes; None ends the stream."""
        try:
            pictures = self._codec.decode(None if message is None else self._packet(message))
        except av.FFmpegError as error:
            raise InputError(f"the {self._codec.name} packet is damaged, or comes before a keyframe") from error
        known = (each for each in pictures if each.pts in self._headers)
        return [Frame(image_of(each, self._depth), *self._headers.pop(each.pts)) for each in known]

    def _packet(self, message: Any) -> Any:
        if not len(message.data):  # it would end the stream
            raise InputError(f"the {self._codec.name} packet is empty")
        packet = av.Packet(bytes(message.data))
        packet.pts = number = next(self._numbers)
        self._headers[number] = stamp_ns(message.header), message.header.frame_id
        self._headers.pop(number - MOST_WAITING, None)
        return packet
