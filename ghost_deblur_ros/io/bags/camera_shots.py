"""One camera of a bag, frame by frame, with its calibration."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from ghost_deblur_ros.core.camera import camera_from_info, is_rectified
from ghost_deblur_ros.core.errors import InputError, listed
from ghost_deblur_ros.core.frame import USUAL_RATE
from ghost_deblur_ros.core.topics import CAMERA_INFO, info_topic_of
from ghost_deblur_ros.io.bags.reading import Bag, message_of
from ghost_deblur_ros.io.bags.storage import Record
from ghost_deblur_ros.io.decoder import CameraDecoder
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.settings import CameraSettings


class ShotDecoder:
    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._decoder = CameraDecoder()
        self._awaited = 0  # messages that have not yet given a frame

    def __call__(self, record: Record | None) -> list[Shot]:
        """Takes the topic's messages in order, and then None. In the end, each has given one shot."""
        self._awaited += record is not None
        try:
            frames = self._decoder.finish() if record is None else self._decoder(message_of(record))
            shots = [Shot(decode()) for _, decode in frames]
        except InputError as error:
            shots = [Shot(None, f"{self._topic}: {error}")]
        self._awaited -= len(shots)
        if record is None:
            shots += [Shot(None, f"{self._topic}: a packet gave no frame; it may precede a keyframe")] * self._awaited
        return shots


def bag_source(bag: Bag, topic: str, settings: CameraSettings) -> Source:
    topic = bag.camera_topic(topic)
    count = bag.image_count(topic)
    rate = (count - 1) / bag.seconds if count > 1 and bag.seconds > 1e-3 else USUAL_RATE
    return Source(_shots(bag, topic, settings), count, rate, topic, bag.notes)


def _shots(bag: Bag, topic: str, settings: CameraSettings) -> Iterator[Shot]:
    info_topic = settings.info_topic or info_topic_of(topic)
    infos = bag.channels(info_topic, CAMERA_INFO)
    rectified = is_rectified(settings.images, topic)
    decode = ShotDecoder(topic)

    def calibrated_by(record: Record) -> Shot:
        try:
            return Shot(None, camera=camera_from_info(message_of(record), rectified))
        except InputError as error:
            return Shot(None, uncalibrated=f"{info_topic}: {error}")

    first = next(bag.records(infos), None)  # the first image may precede its calibration
    blank = calibrated_by(first) if first else Shot(None, uncalibrated=_nothing_on(info_topic, bag))
    for record in chain(bag.records(bag.images(topic) + infos), [None]):
        if record and record.channel in infos:
            blank = calibrated_by(record)
        else:
            yield from (replace(blank, frame=shot.frame, problem=shot.problem) for shot in decode(record))


def _nothing_on(info_topic: str, bag: Bag) -> str:
    others = bag.topics_of(CAMERA_INFO)
    cure = f"set camera.info_topic to one of: {listed(others)}" if others else "set camera.calibration"
    return f"the bag has nothing on {info_topic}; {cure}"
