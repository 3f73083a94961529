"""Collects, frame by frame, what the pipeline finds without and with deblurring. It keeps numbers, and few pictures."""

import heapq
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.gate.gate import Verdict
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.tools.evaluation.features import FeatureTracks
from ghost_deblur_ros.tools.evaluation.runners import Outcome
from ghost_deblur_ros.tools.evaluation.trajectory import Locator, name_of

SIDES = ("without", "with")
STAGES = ("gate", "deblur", "markers", "poses", "citrus", "in all")
DELAY_COLUMNS = {stage: f"{stage.replace(' ', '_')}_ms" for stage in STAGES}
PER_SIDE = ("tags", "objects", "matches", "dropped", "x", "y", "z")
COLUMNS = (
    *("frame", "seconds", "sharpness", "threshold", "restored"),
    *(f"{name}_{side}" for name in PER_SIDE for side in SIDES),
    *DELAY_COLUMNS.values(),
    *("markers_without_ms", "blurred", "cut_short", "tags_rejected"),
)
HIGHLIGHTS = 4


@dataclass(order=True)
class Highlight:
    gain: tuple[float, ...]
    number: int
    name: str = field(compare=False)
    outcomes: dict[str, Outcome] = field(compare=False)


class Comparison:
    def __init__(self, has_map: bool) -> None:
        self.locate = Locator(has_map)
        self.tracks = {side: FeatureTracks() for side in SIDES}
        self.ids = {side: Counter[str]() for side in SIDES}
        self.rejected = Counter[str]()  # found without deblurring, and turned down by the second look
        self.counts: dict[str, dict[str, int]] = {side: {} for side in SIDES}
        self.highlights: list[Highlight] = []
        self._columns: dict[str, Any] = defaultdict(lambda: array("d"))

    def __getitem__(self, column: str) -> Array:
        """One value for each frame; NaN where there is none."""
        return np.array(self._columns[column])

    @property
    def both_answered(self) -> Array:
        """Which frames may be compared: a side that drops a frame has not missed its tags."""
        return self["dropped_without"] + self["dropped_with"] == 0

    def path(self, side: str) -> Array:
        positions = np.column_stack([self[f"{axis}_{side}"] for axis in "xyz"])
        return np.where(self.both_answered[:, None], positions, np.nan)

    def add(self, number: int, name: str, seconds: float, verdict: Verdict, outcomes: dict[str, Outcome]) -> Record:
        """Returns the frame's row."""
        ours = outcomes["with"].record
        row: Record = {
            "frame": number,
            "seconds": seconds,
            "sharpness": verdict.sharpness,
            "threshold": verdict.threshold,
        }
        row |= {"restored": ours["restored"], "blurred": verdict.blurred, "cut_short": ours.get("cut_short", False)}
        row |= {DELAY_COLUMNS[stage]: 1000 * taken for stage, taken in ours["seconds"].items()}
        row["markers_without_ms"] = 1000 * outcomes["without"].record["seconds"].get("markers", np.nan)
        for side, outcome in outcomes.items():
            row |= {f"{key}_{side}": value for key, value in zip(PER_SIDE, self._values(side, outcome), strict=True)}
            self.counts[side] = outcome.record.get("counts", self.counts[side])
        if not any(outcome.dropped for outcome in outcomes.values()):
            self._compare(row, name, outcomes)
        for column in COLUMNS:
            self._columns[column].append(row.get(column, np.nan))
        return {key: value for key, value in row.items() if not np.isnan(value)}

    def _values(self, side: str, outcome: Outcome) -> tuple[float, ...]:
        record = outcome.record
        tags = np.nan if outcome.dropped else len(record["markers"])
        objects = len(record["objects"]) if outcome.has_objects else np.nan
        return tags, objects, self.tracks[side](outcome.image), outcome.dropped, *self.locate(record)

    def _compare(self, row: Record, name: str, outcomes: dict[str, Outcome]) -> None:
        found = {side: Counter(map(name_of, outcome.record["markers"])) for side, outcome in outcomes.items()}
        for side, names in found.items():
            self.ids[side].update(names)
        rejected = found["without"] - found["with"]
        self.rejected.update(rejected)
        row["tags_rejected"] = rejected.total()
        tags, objects, matches = np.nan_to_num([row[f"{key}_with"] - row[f"{key}_without"] for key in PER_SIDE[:3]])
        gain = tags + rejected.total() + objects, row["restored"], matches
        heapq.heappush(self.highlights, Highlight(gain, row["frame"], name, outcomes))
        if len(self.highlights) > HIGHLIGHTS:
            heapq.heappop(self.highlights)
