"""What every kind of input gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import USUAL_RATE, Frame


@dataclass(frozen=True)
class Shot:
    frame: Frame | None
    problem: str = ""  # why there is no frame
    camera: Camera | None = None
    file: Path | None = None
    uncalibrated: str = ""  # why a bag gives no camera
    has_stamp: bool = False  # although it is a picture

    @property
    def origin(self) -> dict[str, str | int]:
        origin: dict[str, str | int] = {"file": self.file.name} if self.file else {}
        if self.frame and (self.has_stamp or not self.file):
            origin["stamp_ns"] = self.frame.stamp_ns
        return origin


@dataclass(frozen=True)
class Source:
    shots: Iterator[Shot]
    count: int
    rate: float = USUAL_RATE
    topic: str = ""
    notes: Sequence[str] = ()  # what the user should know about it
    files: Sequence[Path] = ()  # if it is made of pictures without stamps
