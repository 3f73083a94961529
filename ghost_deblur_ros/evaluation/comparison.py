"""Collects, frame by frame, what the pipeline finds without and with deblurring. It keeps numbers, and few pictures."""

import heapq
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ghost_deblur_ros.evaluation.features import FeatureTracks
from ghost_deblur_ros.evaluation.runners import Outcome
from ghost_deblur_ros.evaluation.trajectory import Locator, name_of
from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.gate.gate import Verdict
from ghost_deblur_ros.result import Record

SIDES = ("without", "with")
STAGES = ("gate", "deblur", "markers", "poses", "citrus", "in all")
DELAY_COLUMNS = {stage: f"{stage.replace(' ', '_')}_ms" for stage in STAGES}
PER_SIDE = ("tags", "objects", "matches", "dropped", "x", "y", "z")
COLUMNS = (
    *("frame", "seconds", "sharpness", "threshold", "restored"),
    *(f"{name}_{side}" for name in PER_SIDE for side in SIDES),
    *DELAY_COLUMNS.values(),
)
HIGHLIGHTS = 4


@dataclass(order=True)
class Highlight:
    gain: tuple[int, ...]
    number: int
    name: str = field(compare=False)
    outcomes: dict[str, Outcome] = field(compare=False)


class Comparison:
    def __init__(self, has_map: bool) -> None:
        self.locate, self.tracks = Locator(has_map), {side: FeatureTracks() for side in SIDES}
        self.ids = {side: Counter[str]() for side in SIDES}
        self.counts: dict[str, dict[str, int]] = {side: {} for side in SIDES}
        self.highlights: list[Highlight] = []
        self._columns: dict[str, Any] = defaultdict(lambda: array("d"))

    def __getitem__(self, column: str) -> Array:
        """One value for each frame; NaN where there is none."""
        return np.array(self._columns[column])

    def path(self, side: str) -> Array:
        return np.column_stack([self[f"{axis}_{side}"] for axis in "xyz"])

    def add(self, number: int, name: str, seconds: float, verdict: Verdict, outcomes: dict[str, Outcome]) -> Record:
        """Returns the frame's row."""
        ours = outcomes["with"].record
        row: Record = {
            "frame": number,
            "seconds": seconds,
            "sharpness": verdict.sharpness,
            "threshold": verdict.threshold,
        }
        row |= {"restored": ours["restored"]}
        row |= {DELAY_COLUMNS[stage]: 1000 * taken for stage, taken in ours["seconds"].items()}
        for side, outcome in outcomes.items():
            record = outcome.record
            self.ids[side].update(map(name_of, record["markers"]))
            self.counts[side] = record.get("counts", self.counts[side])
            values = len(record["markers"]), len(record["objects"]), self.tracks[side](outcome.image), outcome.dropped
            row |= {
                f"{key}_{side}": value for key, value in zip(PER_SIDE, (*values, *self.locate(record)), strict=True)
            }
        for column in COLUMNS:
            self._columns[column].append(row.get(column, np.nan))
        tags, objects, matches = (row[f"{key}_with"] - row[f"{key}_without"] for key in PER_SIDE[:3])
        heapq.heappush(self.highlights, Highlight((tags + objects, ours["restored"], matches), number, name, outcomes))
        if len(self.highlights) > HIGHLIGHTS:
            heapq.heappop(self.highlights)
        return {key: value for key, value in row.items() if not np.isnan(value)}
