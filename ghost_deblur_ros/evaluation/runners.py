"""A frame's outcome in an evaluation, and the pipeline in no hurry as its source. `realtime` has the other one."""

from dataclasses import dataclass

from ghost_deblur_ros.frame import Array, Frame
from ghost_deblur_ros.io.shots import Shot
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.settings import Settings


@dataclass(frozen=True)
class Outcome:
    record: Record  # `detect`'s line, and the `seconds` of each stage
    image: Array
    dropped: bool = False  # by the markers
    has_objects: bool = True  # false if the fruit detector had no time for it


class Unhurried:
    def __init__(self, settings: Settings, citrus: bool) -> None:
        self._pipeline = Pipeline(settings, citrus=citrus)

    @property
    def engine(self) -> str:
        return self._pipeline.restorer.description if self._pipeline.restorer else ""

    def __call__(self, frame: Frame, shot: Shot) -> Outcome:
        result = self._pipeline(frame.image, shot.camera, frame.stamp_ns)
        seconds = result.seconds | {"in all": sum(result.seconds.values())}
        return Outcome(result.record() | {"seconds": seconds}, result.image)
