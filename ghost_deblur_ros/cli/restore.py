"""`ghost-deblur restore`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ghost_deblur_ros.cli.common import Progress, say, settings_from, with_progress
from ghost_deblur_ros.cli.frame_outputs import check_frame_output, is_media_file, write_frames
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.deblur.fading import faded
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.io.sources import is_bag, open_source
from ghost_deblur_ros.settings import Settings

if TYPE_CHECKING:
    from ghost_deblur_ros.io.bags.storage import Record


class _GatedRestorer:
    def __init__(self, settings: Settings) -> None:
        self._gate = Gate(settings.gate, settings.device)
        self._wanted = settings.deblur
        self.restorer = Restorer(settings.model, settings.device)
        self.counts = Counter[bool]()

    def __call__(self, image: Array) -> Array:
        strength = self._gate(image).strength if self._wanted else 0
        self.counts[strength > 0] += 1
        return faded(image, self.restorer(image), strength) if strength else image


def run(options: Namespace) -> None:
    output: Path = options.output
    settings = settings_from(options, {"gate.method": "always"} if options.always else {})
    topics = [topic.strip() for given in options.topic for topic in given.split(",")] or [""]
    check_frame_output(output, options, settings)
    restore = _GatedRestorer(settings)
    if is_bag(options.input) and not is_media_file(output):
        _write_bag(options.input, topics, output, restore)
    elif len(topics) > 1:
        raise InputError("several topics can only be written to a bag")
    else:
        with open_source(options.input, topics[0]) as source:
            shots = enumerate(with_progress(source))
            pictures = ((number, shot, restore(shot.frame.image)) for number, shot in shots if shot.frame)
            write_frames(output, source, pictures)
    counts = restore.counts
    say(f"{output}: {counts[True]} of {counts.total()} frames restored by {restore.restorer.description}")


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
