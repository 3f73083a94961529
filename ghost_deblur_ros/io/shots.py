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

    @property
    def origin(self) -> dict[str, str | int]:
        return {"file": self.file.name} if self.file else {"stamp_ns": self.frame.stamp_ns} if self.frame else {}


@dataclass(frozen=True)
class Source:
    shots: Iterator[Shot]
    count: int
    rate: float = USUAL_RATE
    topic: str = ""
    notes: Sequence[str] = ()  # what the user should know about it
    files: Sequence[Path] = ()  # if it is made of pictures
