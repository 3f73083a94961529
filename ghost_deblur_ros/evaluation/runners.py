"""Where an evaluation gets each frame's record: from the pipeline in no hurry, or from a run in real time."""

import json
import sqlite3
import threading
from dataclasses import dataclass

from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.evaluation.live import LivePipeline
from ghost_deblur_ros.frame import Array, Frame
from ghost_deblur_ros.io.sources import Shot, Source
from ghost_deblur_ros.pipeline import Pipeline, restores_frames
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.settings import Settings

DROPPED: Record = {"restored": False, "markers": [], "objects": [], "seconds": {}}


@dataclass(frozen=True)
class Outcome:
    record: Record  # `detect`'s line, and the `seconds` of each stage
    image: Array

    @property
    def dropped(self) -> bool:
        return not self.record["seconds"]


class Unhurried:
    def __init__(self, settings: Settings, citrus: bool) -> None:
        self._pipeline = Pipeline(settings, citrus=citrus)
        self.engine = self._pipeline.restorer.description if self._pipeline.restorer else ""

    def __call__(self, number: int, frame: Frame, shot: Shot) -> Outcome:
        result = self._pipeline(frame.image, shot.camera, frame.stamp_ns)
        seconds = result.seconds | {"in all": sum(result.seconds.values())}
        return Outcome(result.record() | {"seconds": seconds}, result.image)


class RealTime:
    """Plays the whole source when it is made, so that the evaluation's own work slows nothing down."""

    def __init__(self, settings: Settings, citrus: bool, source: Source) -> None:
        self._spool, self._lock = sqlite3.connect("", check_same_thread=False), threading.Lock()  # a temporary file
        self._spool.execute("CREATE TABLE parts (number, record)")
        LivePipeline(settings, citrus, self._keep).play(source)
        self._spool.execute("CREATE INDEX by_number ON parts (number)")
        self._restore = Restorer(settings.model, settings.device) if restores_frames(settings) else None
        self.engine = self._restore.description if self._restore else ""

    def __call__(self, number: int, frame: Frame, shot: Shot) -> Outcome:
        record = dict(DROPPED)
        for (part,) in self._spool.execute("SELECT record FROM parts WHERE number = ?", (number,)):
            record |= json.loads(part)
        return Outcome(record, self._restore(frame.image) if self._restore and record["restored"] else frame.image)

    def _keep(self, number: int, part: Record) -> None:
        with self._lock:
            self._spool.execute("INSERT INTO parts VALUES (?, ?)", (number, json.dumps(part)))
