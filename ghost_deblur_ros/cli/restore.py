"""`ghost-deblur restore`."""

import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ghost_deblur_ros.cli.common import refuse_to_overwrite, say, settings_from, with_progress
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.files import atomic, refuse_existing
from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.io.encodings import decode_message
from ghost_deblur_ros.io.pictures import SUFFIXES, write_picture
from ghost_deblur_ros.io.sources import Shot, Source, is_bag, open_source
from ghost_deblur_ros.io.videos import CODECS, write_video
from ghost_deblur_ros.settings import Settings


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
    refuse_to_overwrite(options.input, output)
    is_media_file = output.suffix.lower() in (*SUFFIXES, *CODECS)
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
    shots, suffix = with_progress(source), output.suffix.lower()
    images = (restore(shot.frame.image) for shot in shots if shot.frame)
    if suffix in CODECS:
        write_video(output, images, source.rate)
    elif suffix in SUFFIXES:
        if source.count > 1:
            raise InputError(f"the input has {source.count} frames; write them to a folder or a video")
        write_picture(output, *images)
    elif suffix[1:].isalpha() or suffix in (".db3", ".m4v"):
        raise InputError(
            f"cannot write {suffix}; OUTPUT is a folder or ends in {', '.join([*sorted(SUFFIXES), *CODECS])}"
        )
    else:
        _write_folder(shots, output, restore)


def _write_folder(shots: Iterator[Shot], output: Path, restore: _GatedRestorer) -> None:
    with atomic(output) as folder:
        folder.mkdir()
        for number, shot in enumerate(shots):
            if shot.frame is None:
                continue
            image = restore(shot.frame.image)
            if shot.file and (folder / shot.file.name).exists():
                raise InputError(f"two pictures are named {shot.file.name}; restore their folders one by one")
            if shot.file and image is shot.frame.image:
                shutil.copyfile(shot.file, folder / shot.file.name)  # encoding it again would change it
            else:
                write_picture(folder / (shot.file.name if shot.file else f"{number:06d}.png"), image)


def _write_bag(path: Path, topics: list[str], output: Path, restore: _GatedRestorer) -> None:
    from ghost_deblur_ros.io.bag_writing import copy_with_restored
    from ghost_deblur_ros.io.bags import open_bag

    if output.suffix in (".mcap", ".db3"):
        raise InputError(f"a ROS 2 bag is a folder; name {output} without {output.suffix}")
    with open_bag(path) as bag, tqdm(unit="frame", leave=False, disable=None) as bar:
        topics = list(dict.fromkeys(map(bag.camera_topic, topics)))
        bar.reset(sum(each.msgcount for topic in topics for each in bag.images(topic)))
        if bag.note:
            say(bag.note)

        def restored_frame(connection: Any, data: bytes) -> Any:
            bar.update()
            try:
                frame = decode_message(bag.message(connection, data))
            except InputError as error:
                return say(f"copied but not restored: {error}")
            return replace(frame, image=restore(frame.image))

        say(f"added {', '.join(copy_with_restored(bag, output, topics, restored_frame))}")
