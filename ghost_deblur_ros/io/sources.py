"""One way to read frames from a bag, a video, an image, a folder of images or a EuRoC recording."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from ghost_deblur_ros.core.calibration_files import read_calibration
from ghost_deblur_ros.core.camera import is_rectified
from ghost_deblur_ros.core.errors import InputError, listed
from ghost_deblur_ros.core.frame import USUAL_RATE, Frame
from ghost_deblur_ros.io import euroc
from ghost_deblur_ros.io.pictures import SUFFIXES, pictures_in, pictures_under, read_picture, skipped_beside
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.settings import CameraSettings, Settings

BAG_SUFFIXES = {".bag", ".db3", ".mcap"}
PHOTO_GAP_NS = 10 * 10**9  # photos have no times; stamps this far apart keep one's pose from swaying the next


def for_source(settings: Settings, source: Source) -> Settings:
    """Settles `camera.images: auto` and `camera.name` by the source's topic, as the nodes do."""
    images = "rectified" if is_rectified(settings.camera.images, source.topic) else "raw"
    return replace(settings, camera=replace(settings.camera, images=images, name=settings.camera.name or source.topic))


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
        from ghost_deblur_ros.io.bags.camera_shots import bag_source  # slow to import
        from ghost_deblur_ros.io.bags.reading import open_bag

        with open_bag(path) as bag:
            yield bag_source(bag, topic, settings or CameraSettings())
    elif path.is_dir() and (camera := euroc.camera_folder(path, topic)):
        yield _euroc_source(camera, settings or CameraSettings())
    elif path.is_dir():
        yield _folder_source(path)
    elif path.suffix.lower() in SUFFIXES:
        yield picture_source([path])
    else:
        from ghost_deblur_ros.io.videos import open_video

        with open_video(path) as video:
            shots = (Shot(each) if isinstance(each, Frame) else Shot(None, str(each)) for each in video)
            yield Source(shots, video.count, video.rate, notes=video.notes)


def picture_source(files: list[Path]) -> Source:
    return Source(map(_picture_shot, count(0, PHOTO_GAP_NS), files), len(files), files=files)


def _folder_source(path: Path) -> Source:
    is_dataset = (path / "images").is_dir() and (path / "labels").is_dir()
    files = pictures_under(path / "images") if is_dataset else pictures_in(path)
    skipped = [file.name for file in skipped_beside(files)]
    notes = [f"skipped, since they are not {', '.join(sorted(SUFFIXES))}: {listed(skipped)}"] if skipped else []
    return replace(picture_source(files), notes=notes)


def _euroc_source(folder: Path, settings: CameraSettings) -> Source:
    files, stamps = euroc.stamped_pictures(folder)
    own = folder / euroc.SENSOR_FILE
    camera = read_calibration(own) if own.is_file() and not settings.calibration else None
    shots = (replace(shot, camera=camera, has_stamp=True) for shot in map(_picture_shot, stamps, files))
    seconds = (stamps[-1] - stamps[0]) / 1e9 if stamps else 0
    rate = (len(files) - 1) / seconds if seconds > 0 else USUAL_RATE
    return Source(shots, len(files), rate, folder.resolve().name)


def _picture_shot(stamp_ns: int, file: Path) -> Shot:
    try:
        return Shot(Frame(read_picture(file), stamp_ns), file=file)
    except (InputError, OSError) as error:
        return Shot(None, str(error), file=file)
