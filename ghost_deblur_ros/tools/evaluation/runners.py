"""A frame's outcome in an evaluation, and the pipeline in no hurry as its source. `realtime` has the other one."""

from dataclasses import dataclass

from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.gate.gate import Verdict
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.io.shots import Shot
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.settings import Settings


@dataclass(frozen=True)
class Outcome:
    record: Record  # `detect`'s line, and the `seconds` of each stage
    image: Array
    verdict: Verdict
    restoration: Array | None = None  # at full strength
    dropped: bool = False  # by the markers
    has_objects: bool = True  # false if the fruit detector had no time for it


class Offline:
    def __init__(self, settings: Settings, citrus: bool) -> None:
        self._pipeline = Pipeline(settings, citrus=citrus)
        self.restorer = self._pipeline.restorer

    def __call__(self, frame: Frame, shot: Shot, verdict: Verdict | None = None) -> Outcome:
        result = self._pipeline.process(frame, shot.camera, verdict)
        seconds = result.seconds | {"in all": sum(result.seconds.values())}
        return Outcome(result.record() | {"seconds": seconds}, result.image, result.verdict, result.restoration)
