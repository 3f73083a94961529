"""Video files, through OpenCV."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic
from ghost_deblur_ros.frame import Array, check_size, to_bgr

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "FFV1", ".avi": "MJPG"}
USUAL_RATE = 30.0


class Video:
    def __init__(self, path: Path) -> None:
        self._capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise InputError(f"{path} is not a bag, a video or an image that can be read")
        check_size(int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.count = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.rate = self._capture.get(cv2.CAP_PROP_FPS) or USUAL_RATE

    def __iter__(self) -> Iterator[Array]:
        while (image := self._capture.read()[1]) is not None:
            yield image


def write_video(path: Path, images: Iterable[Array], rate: float) -> None:
    with atomic(path) as partial:
        writer, size = None, None
        for image in images:
            if writer is None:
                size = image.shape[1::-1]
                codec = int.from_bytes(CODECS[path.suffix.lower()].encode(), "little")
                writer = cv2.VideoWriter(str(partial), cv2.CAP_FFMPEG, codec, rate, size)
                if not writer.isOpened():
                    raise InputError(f"this OpenCV cannot write {path.suffix} videos; try .avi")
            if image.shape[1::-1] != size:
                raise InputError("the frames differ in size, which a video cannot hold; write to a folder")
            writer.write(to_bgr(image))
        if writer is None:
            raise InputError("there are no frames to write")
        writer.release()
