"""Runs the pipeline without and with deblurring over one input, and writes the report with its data."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.evaluation import trajectory
from ghost_deblur_ros.evaluation.advice import advise, parameter_file
from ghost_deblur_ros.evaluation.comparison import COLUMNS, SIDES, Comparison
from ghost_deblur_ros.evaluation.limits import Limit, limits_of
from ghost_deblur_ros.evaluation.realtime import RealTime
from ghost_deblur_ros.evaluation.references import BoxTable, DetectionRate, QualityTable
from ghost_deblur_ros.evaluation.report.page import render
from ghost_deblur_ros.evaluation.runners import Outcome, Unhurried
from ghost_deblur_ros.evaluation.summary import headline, summarise
from ghost_deblur_ros.evaluation.sweep import Sweep
from ghost_deblur_ros.files import atomic, write_text
from ghost_deblur_ros.frame import Array, Frame
from ghost_deblur_ros.gate.gate import Gate
from ghost_deblur_ros.io.bags.reading import open_bag
from ghost_deblur_ros.io.clock import Clock
from ghost_deblur_ros.io.labels import label_file
from ghost_deblur_ros.io.pairs import blurred_folders, find_pairs, read_pair
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.io.sources import for_source, is_bag, open_source, picture_source
from ghost_deblur_ros.io.tables import table
from ghost_deblur_ros.result import Record
from ghost_deblur_ros.settings import Settings

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Request:
    input: Path
    settings: Settings
    topic: str = ""
    citrus: bool = False
    realtime: bool = False
    truth: str = ""  # a topic of true poses
    compare: Sequence[str] = ()  # more models, for pairs
    scored_pairs: int = 0
    download: bool = False


def evaluate(request: Request, out: Path, shots_of: Callable[[Source], Iterator[Shot]]) -> Record:
    """`shots_of` may show progress. Nothing is written into `out` until all frames are done."""
    pairs = dict(find_pairs(request.input)) if request.input.is_dir() and blurred_folders(request.input) else {}
    if request.compare and not pairs:
        raise InputError("--compare needs pairs: pictures of equal names in folders called blur and sharp")
    track = _true_track(request)

    def opened() -> AbstractContextManager[Source]:
        return (
            nullcontext(picture_source(list(pairs)))
            if pairs
            else open_source(request.input, request.topic, request.settings.camera)
        )

    with opened() as source, atomic(out / "frames.csv") as rows:
        study = _Study(request, source, pairs, opened)
        with table(rows, ("file", "stamp_ns", *COLUMNS, "error")) as add_row:
            for number, shot in enumerate(shots_of(source)):
                add_row(shot.origin | (study.add(number, shot.frame, shot) if shot.frame else study.skip(number, shot)))
        summary, page, parameters = study.finish(track)
        write_text(out / "summary.json", json.dumps(summary, indent=1, allow_nan=False) + "\n")
        write_text(out / "recommended.yaml", parameters)
        write_text(out / "report.html", page)
    return summary


def _true_track(request: Request) -> Array | None:
    if not request.truth:
        return None
    if not is_bag(request.input):
        raise InputError("--truth names a topic, so the input must be a bag")
    with open_bag(request.input) as bag:
        return bag.track(request.truth)


class _Study:
    def __init__(
        self,
        request: Request,
        source: Source,
        pairs: dict[Path, Path],
        opened: Callable[[], AbstractContextManager[Source]],
    ) -> None:
        self._request, self._source, self._pairs = request, source, pairs
        self._settings = settings = for_source(request.settings, source)
        labelled = next((file for file in pairs.values() or source.files if label_file(file)), None)
        self._boxes = BoxTable(settings, labelled) if labelled else None
        self._rate = DetectionRate(settings) if pairs else None
        self._quality = (
            QualityTable(settings, request.compare, len(pairs), request.scored_pairs, request.download)
            if pairs
            else None
        )
        self._citrus, self._runners = request.citrus or bool(labelled), dict[str, Unhurried | RealTime]()
        for side, each in zip(SIDES, (replace(settings, deblur=False), settings), strict=True):
            if request.realtime:
                with opened() as again:
                    one_eye = replace(each, camera=replace(each.camera, right_topic=""))
                    self._runners[side] = RealTime(one_eye, self._citrus, again)
            else:
                self._runners[side] = Unhurried(each, self._citrus)
        self._gate, self._comparison = Gate(settings.gate, settings.device), Comparison(bool(settings.map.file))
        self._sweep = Sweep(settings, source.count) if settings.deblur else None
        self._clock = Clock(source.rate, has_stamps=not source.files)
        self._notes = list(source.notes)
        self._unusable = 0

    def add(self, number: int, frame: Frame, shot: Shot) -> Record:
        outcomes = {side: run(frame, shot) for side, run in self._runners.items()}
        verdict, name = self._gate(frame.image), shot.file.name if shot.file else f"frame {number}"
        if self._sweep:
            self._sweep.add(number, frame.image, verdict, outcomes["with"].image)
        row = self._comparison.add(number, name, self._clock(number, frame.stamp_ns), verdict, outcomes)
        if shot.file:
            self._add_references(number, shot.file, outcomes)
        return row

    def skip(self, number: int, shot: Shot) -> Record:
        self._unusable += 1
        return {"frame": number, "error": shot.problem}

    def _add_references(self, number: int, file: Path, outcomes: dict[str, Outcome]) -> None:
        raw, best = (outcomes[side].image for side in SIDES)
        pictures = {"input": raw, "restored": best}
        if self._rate and self._quality:
            sharp = read_pair(file, self._pairs[file])[1]
            _, restored, *_ = self._quality.add(number, raw, sharp).values()
            self._rate.add(sharp, restored, *(outcomes[side].record for side in SIDES))
            pictures = {"sharp": sharp, "blurred": raw, "restored": best}
        if self._boxes and label_file(labelled := self._pairs.get(file, file)):
            self._boxes.add(labelled, pictures)

    def finish(self, track: Array | None) -> tuple[Record, str, str]:
        """The summary, the page and the recommended parameters."""
        request, comparison, truth = self._request, self._comparison, None
        if track is not None:
            truth = trajectory.truth_at(self._clock.stamps, track)
            truth = trajectory.aligned(truth, [comparison.path(side) for side in SIDES])
            self._notes += [f"{request.truth} shares fewer than three stamps with the poses, so there is no error."] * (
                truth is None
            )
        curve = self._sweep.curve() if self._sweep else None
        curve = curve if curve and len(curve.relative_sharpness) else None
        rate = None if self._source.files else self._source.rate
        summary: Record = {
            "format_version": FORMAT_VERSION,
            "input": request.input.resolve().name,
            "topic": self._source.topic,
            "rate_hz": rate,
            "families": self._settings.family,
            "engine": self._runners["with"].engine,
            "realtime": request.realtime,
            "citrus": self._citrus,
            "unusable": self._unusable,
            "notes": self._notes,
            **summarise(comparison, truth, curve),
        }
        tables = {"detection_rate": self._rate, "boxes": self._boxes, "quality": self._quality}
        summary |= {name: each.summary() if each else None for name, each in tables.items()}
        limits = self._limits()
        advice = [limit.advice for limit in limits if limit.advice] + advise(request.settings, summary, curve)
        summary["limits"] = [{"name": limit.name, "text": limit.text} for limit in limits]
        summary = {"headline": headline(summary)} | summary | {"advice": list(map(asdict, advice))}
        parameters = parameter_file(request.settings, advice, [limit.text for limit in limits])
        return summary, render(summary, comparison, truth), parameters

    def _limits(self) -> list[Limit]:
        ours = self._runners["with"]
        if not isinstance(ours, RealTime):
            return []
        return limits_of(self._settings, self._comparison, self._source.rate, ours.played_rate)
