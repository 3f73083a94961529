"""`ghost-deblur restore`."""

import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ghost_deblur_ros.cli.common import Progress, say, settings_from, with_progress
from ghost_deblur_ros.cli.outputs import refuse_to_overwrite
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic, refuse_existing
from ghost_deblur_ros.frame import Array, Frame
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.io.clock import Clock
from ghost_deblur_ros.io.pictures import SUFFIXES, stored_values, write_picture
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.io.sources import is_bag, open_source
from ghost_deblur_ros.io.video_writing import ENCODERS, write_video
from ghost_deblur_ros.settings import Settings

if TYPE_CHECKING:
    from ghost_deblur_ros.io.bags.storage import Record


class _GatedRestorer:
    def __init__(self, settings: Settings) -> None:
        self._gate, self._wanted = Gate(settings.gate, settings.device), settings.deblur
        self.restorer, self.counts = Restorer(settings.model, settings.device), Counter[bool]()

    def __call__(self, image: Array) -> Array:
        blurred = self._wanted and self._gate(image).blurred
        self.counts[blurred] += 1
        return self.restorer(image) if blurred else image


def run(options: Namespace) -> None:
    output: Path = options.output
    settings = settings_from(options, {"gate.method": "always"} if options.always else {})
    topics = [topic.strip() for given in options.topic for topic in given.split(",")] or [""]
    refuse_to_overwrite(output, options, settings)
    is_media_file = output.suffix.lower() in (*SUFFIXES, *ENCODERS)
    if not is_media_file:
        refuse_existing(output)
    restore = _GatedRestorer(settings)
    if is_bag(options.input) and not is_media_file:
        _write_bag(options.input, topics, output, restore)
    elif len(topics) > 1:
        raise InputError("several topics can only be written to a bag")
    else:
        with open_source(options.input, topics[0]) as source:
            _write_frames(source, output, restore)
    counts = restore.counts
    say(f"{output}: {counts[True]} of {counts.total()} frames restored by {restore.restorer.description}")


def _write_frames(source: Source, output: Path, restore: _GatedRestorer) -> None:
    suffix = output.suffix.lower()
    if suffix in ENCODERS:
        write_video(output, _timed_frames(source, restore), source.rate)
    elif suffix in SUFFIXES:
        if source.count > 1:
            raise InputError(f"the input has {source.count} frames; write them to a folder or a video")
        (frame,) = _timed_frames(source, restore)
        write_picture(output, frame.image, source.files[0] if source.files else None)
    elif suffix[1:].isalpha() or suffix in (".db3", ".m4v"):
        raise InputError(
            f"cannot write {suffix}; OUTPUT is a folder or ends in {', '.join([*sorted(SUFFIXES), *ENCODERS])}"
        )
    else:
        _write_folder(with_progress(source), output, restore)


def _timed_frames(source: Source, restore: _GatedRestorer) -> Iterator[Frame]:
    clock = Clock(source.rate, has_stamps=not source.files)
    for number, shot in enumerate(with_progress(source)):
        if shot.frame:
            yield Frame(restore(shot.frame.image), round(1e9 * clock(number, shot.frame.stamp_ns)))


def _write_folder(shots: Iterator[Shot], output: Path, restore: _GatedRestorer) -> None:
    with atomic(output) as folder:
        folder.mkdir()
        for number, shot in enumerate(shots):
            if shot.frame is None:
                continue
            image = restore(shot.frame.image)
            if shot.file and (folder / shot.file.name).exists():
                raise InputError(f"two pictures are named {shot.file.name}; restore their folders one by one")
            if shot.file and image is shot.frame.image and stored_values(shot.file.read_bytes()).itemsize == 1:
                shutil.copyfile(shot.file, folder / shot.file.name)  # encoding it again would change it
            else:
                write_picture(folder / (shot.file.name if shot.file else f"{number:06d}.png"), image, shot.file)


def _write_bag(path: Path, topics: list[str], output: Path, restore: _GatedRestorer) -> None:
    from ghost_deblur_ros.io.bags.camera_shots import ShotDecoder
    from ghost_deblur_ros.io.bags.reading import open_bag
    from ghost_deblur_ros.io.bags.writing import copy_with_restored

    def restored_frames(decode: ShotDecoder, progress: Progress, record: "Record | None") -> Iterator[Frame]:
        for shot in decode(record):
            progress.add(shot)
            if shot.frame:
                yield replace(shot.frame, image=restore(shot.frame.image))
        if record is None:
            progress.finish()

    if output.suffix in (".mcap", ".db3"):
        raise InputError(f"a ROS 2 bag is a folder; name {output} without {output.suffix}")
    with open_bag(path) as bag:
        restorers = {
            topic: partial(restored_frames, ShotDecoder(topic), Progress(bag.image_count(topic), "not restored"))
            for topic in dict.fromkeys(map(bag.camera_topic, topics))
        }
        for note in bag.notes:
            say(note)
        added = copy_with_restored(bag, output, restorers)
        say(f"copied {bag.counts.total()} messages, and added {', '.join(added)}")
