"""One way to read frames from a bag, a video, an image or a folder of images."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ghost_deblur_ros.camera import Camera, camera_from_info, is_rectified
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.io.encodings import decode_message
from ghost_deblur_ros.io.pictures import SUFFIXES, pictures_in, pictures_under, read_picture
from ghost_deblur_ros.io.videos import USUAL_RATE, Video
from ghost_deblur_ros.settings import CameraSettings, Settings

if TYPE_CHECKING:
    from ghost_deblur_ros.io.bags import Bag

BAG_SUFFIXES = {".bag", ".db3", ".mcap"}
PHOTO_GAP_NS = 10 * 10**9  # photos have no times; stamps this far apart keep one's pose from swaying the next


@dataclass(frozen=True)
class Shot:
    frame: Frame | None
    problem: str = ""  # why there is no frame
    camera: Camera | None = None
    file: Path | None = None

    @property
    def origin(self) -> dict[str, str | int]:
        return {"file": self.file.name} if self.file else {"stamp_ns": self.frame.stamp_ns} if self.frame else {}


@dataclass(frozen=True)
class Source:
    shots: Iterator[Shot]
    count: int
    rate: float = USUAL_RATE
    topic: str = ""
    note: str = ""  # what the user should know about it
    files: Sequence[Path] = ()  # if it is made of pictures


def for_source(settings: Settings, source: Source) -> Settings:
    """Settles `camera.images: auto` by the source's topic, as the nodes do."""
    images = "rectified" if is_rectified(settings.camera.images, source.topic) else "raw"
    return replace(settings, camera=replace(settings.camera, images=images))


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in BAG_SUFFIXES or (path / "metadata.yaml").is_file() or _is_unfinished_bag(path)


def _is_unfinished_bag(path: Path) -> bool:
    """A recorder writes `metadata.yaml` last."""
    return any(path.glob("*_0.mcap*")) or any(path.glob("*_0.db3*"))


@contextmanager
def open_source(path: Path, topic: str = "", settings: CameraSettings | None = None) -> Iterator[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_bag(path):
        from ghost_deblur_ros.io.bags import open_bag  # slow to import

        with open_bag(path) as bag:
            topic = bag.camera_topic(topic)
            count, seconds = sum(each.msgcount for each in bag.images(topic)), bag.reader.duration / 1e9
            rate = (count - 1) / seconds if count > 1 and seconds > 1e-3 else USUAL_RATE
            yield Source(_bag_shots(bag, topic, settings or CameraSettings()), count, rate, topic, bag.note)
    elif path.is_dir() or path.suffix.lower() in SUFFIXES:
        yield picture_source(_pictures_of(path))
    else:
        video = Video(path)
        shots = (Shot(Frame(image, round(number * 1e9 / video.rate))) for number, image in enumerate(video))
        yield Source(shots, video.count, video.rate)


def picture_source(files: list[Path]) -> Source:
    return Source(map(_picture_shot, range(len(files)), files), len(files), files=files)


def _pictures_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    is_dataset = (path / "images").is_dir() and (path / "labels").is_dir()
    return pictures_under(path / "images") if is_dataset else pictures_in(path)


def _picture_shot(number: int, file: Path) -> Shot:
    try:
        return Shot(Frame(read_picture(file), number * PHOTO_GAP_NS), file=file)
    except (InputError, OSError) as error:
        return Shot(None, str(error), file=file)


def _bag_shots(bag: "Bag", topic: str, settings: CameraSettings) -> Iterator[Shot]:
    infos, rectified = bag.calibrations(topic, settings.info_topic), is_rectified(settings.images, topic)

    def camera_in(record: tuple) -> Camera | None:  # type: ignore[type-arg]
        try:
            return camera_from_info(bag.message(record[0], record[2]), rectified)
        except InputError:
            return None

    camera = next(map(camera_in, bag.records(infos)), None)  # the first image may precede its calibration
    for connection, time_ns, data in bag.records(bag.images(topic) + infos):
        if connection in infos:
            camera = camera_in((connection, time_ns, data))
            continue
        try:
            yield Shot(decode_message(bag.message(connection, data)), camera=camera)
        except InputError as error:
            yield Shot(None, f"{topic}: {error}")
