"""Writes one picture for each frame of an input: as an image, a video or a new folder."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ghost_deblur_ros.cli.outputs import refuse_to_overwrite
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic, refuse_existing
from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.io.clock import Clock
from ghost_deblur_ros.io.pictures import SUFFIXES, stored_values, write_picture
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.io.video_writing import ENCODERS, write_video
from ghost_deblur_ros.settings import Settings

Pictures = Iterator[tuple[int, Shot, Array]]  # each usable shot, with its number and what to write for it


def is_media_file(output: Path) -> bool:
    return output.suffix.lower() in (*SUFFIXES, *ENCODERS)


def check_frame_output(output: Path, options: Namespace, settings: Settings) -> None:
    refuse_to_overwrite(output, options, settings)
    if not is_media_file(output):
        refuse_existing(output)


def write_frames(output: Path, source: Source, pictures: Pictures) -> None:
    suffix = output.suffix.lower()
    if suffix in ENCODERS:
        write_video(output, _timed_frames(source, pictures), source.rate)
    elif suffix in SUFFIXES:
        if source.count > 1:
            raise InputError(f"the input has {source.count} frames; write them to a folder or a video")
        ((_, shot, image),) = pictures
        write_picture(output, image, shot.file)
    elif suffix[1:].isalpha() or suffix in (".db3", ".m4v"):
        endings = ", ".join([*sorted(SUFFIXES), *ENCODERS])
        raise InputError(f"cannot write {suffix}; name a folder, or a file that ends in {endings}")
    else:
        _write_folder(output, pictures)


def _timed_frames(source: Source, pictures: Pictures) -> Iterator[Frame]:
    clock = Clock(source.rate, has_stamps=not source.files)
    for number, shot, image in pictures:
        assert shot.frame
        yield Frame(image, round(1e9 * clock(number, shot.frame.stamp_ns)))


def _write_folder(output: Path, pictures: Pictures) -> None:
    with atomic(output) as folder:
        folder.mkdir()
        for number, shot, image in pictures:
            path = folder / (shot.file.name if shot.file else f"{number:06d}.png")
            if path.exists():
                raise InputError(f"two pictures are named {path.name}; take their folders one by one")
            is_unchanged = shot.frame is not None and image is shot.frame.image
            if is_unchanged and shot.file and stored_values(shot.file.read_bytes()).itemsize == 1:
                shutil.copyfile(shot.file, path)  # encoding it again would change it
            else:
                write_picture(path, image, shot.file)
