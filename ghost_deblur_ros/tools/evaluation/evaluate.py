"""Runs the pipeline without and with deblurring over one input, and writes the report with its data."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.files import atomic, write_text
from ghost_deblur_ros.core.frame import Array, Frame
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.io import euroc
from ghost_deblur_ros.io.bags.camera_shots import bag_source
from ghost_deblur_ros.io.bags.reading import Bag, open_bag
from ghost_deblur_ros.io.clock import Clock
from ghost_deblur_ros.io.labels import label_file
from ghost_deblur_ros.io.pairs import blurred_folders, find_pairs, read_partner
from ghost_deblur_ros.io.records import Record
from ghost_deblur_ros.io.shots import Shot, Source
from ghost_deblur_ros.io.sources import for_source, is_bag, open_source, picture_source
from ghost_deblur_ros.io.tables import table
from ghost_deblur_ros.settings import Settings
from ghost_deblur_ros.tools.evaluation import trajectory
from ghost_deblur_ros.tools.evaluation.advice import advise, parameter_file
from ghost_deblur_ros.tools.evaluation.comparison import COLUMNS, SIDES, Comparison
from ghost_deblur_ros.tools.evaluation.limits import Limit, limits_of
from ghost_deblur_ros.tools.evaluation.realtime import RealTime
from ghost_deblur_ros.tools.evaluation.references import BoxTable, DetectionRate, QualityTable
from ghost_deblur_ros.tools.evaluation.runners import Offline, Outcome
from ghost_deblur_ros.tools.evaluation.summary import headline, summarise
from ghost_deblur_ros.tools.evaluation.sweep import Sweep
from ghost_deblur_ros.tools.reports.page import render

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
    with ExitStack() as stack:
        bag = stack.enter_context(open_bag(request.input)) if is_bag(request.input) else None
        track = _true_track(request, bag) if request.truth else None

        def from_start() -> Source:
            if bag:  # opened once, since a compressed or cut one is copied first
                return bag_source(bag, request.topic, request.settings.camera)
            if pairs:
                return picture_source(list(pairs))
            return stack.enter_context(open_source(request.input, request.topic, request.settings.camera))

        source = from_start()
        rows = stack.enter_context(atomic(out / "frames.csv"))
        study = _Study(request, source, pairs, from_start)
        with table(rows, ("file", "stamp_ns", *COLUMNS, "error")) as add_row:
            for number, shot in enumerate(shots_of(source)):
                add_row(shot.origin | (study.add(number, shot.frame, shot) if shot.frame else study.skip(number, shot)))
        summary, page, parameters = study.finish(track)
        write_text(out / "summary.json", json.dumps(summary, indent=1, allow_nan=False) + "\n")
        write_text(out / "recommended.yaml", parameters)
        write_text(out / "report.html", page)
    return summary


def _true_track(request: Request, bag: Bag | None) -> Array:
    if bag:
        return bag.track(request.truth)
    if not (folder := euroc.camera_folder(request.input, request.topic)):
        raise InputError("--truth names a topic or a sensor, so the input must be a bag or a EuRoC folder")
    camera = request.settings.camera
    calibration = Path(camera.calibration).expanduser() if camera.calibration else None
    return euroc.true_track(folder, request.truth, calibration, camera.name or folder.resolve().name)


class _Study:
    def __init__(
        self,
        request: Request,
        source: Source,
        pairs: dict[Path, Path],
        from_start: Callable[[], Source],
    ) -> None:
        self._request = request
        self._source = source
        self._pairs = pairs
        self._settings = settings = for_source(request.settings, source)
        labelled = next((file for file in pairs.values() or source.files if label_file(file)), None)
        self._boxes = BoxTable(settings, labelled) if labelled else None
        self._rate = DetectionRate(settings) if pairs else None
        self._quality = (
            QualityTable(settings, request.compare, len(pairs), request.scored_pairs, request.download)
            if pairs
            else None
        )
        self._citrus = request.citrus or bool(labelled)
        self._runners = dict[str, Offline | RealTime]()
        for side, each in zip(SIDES, (replace(settings, deblur=False), settings), strict=True):
            if request.realtime:
                one_eye = replace(each, camera=replace(each.camera, right_topic=""))
                self._runners[side] = RealTime(one_eye, self._citrus, from_start())
            else:
                self._runners[side] = Offline(each, self._citrus)
        self._comparison = Comparison(bool(settings.map.file))
        self._sweep = Sweep(settings, source.count) if settings.deblur else None
        self._clock = Clock(source.rate, has_stamps=not source.files)
        self._notes = list(source.notes)
        self._unusable = 0

    @cached_property
    def _restorer(self) -> Restorer:
        return self._runners["with"].restorer or Restorer(self._settings.model, self._settings.device)

    def add(self, number: int, frame: Frame, shot: Shot) -> Record:
        ours = self._runners["with"](frame, shot)
        verdict = ours.verdict
        outcomes = {"without": self._runners["without"](frame, shot, verdict), "with": ours}

        @cache
        def restored() -> Array:
            """Whatever the gate says."""
            return self._restorer(frame.image) if ours.restoration is None else ours.restoration

        name = shot.file.name if shot.file else f"frame {number}"
        if self._sweep:
            self._sweep.add(number, frame.image, verdict, restored)
        row = self._comparison.add(number, name, self._clock(number, frame.stamp_ns), verdict, outcomes)
        if shot.file:
            self._add_references(number, shot.file, outcomes, restored)
        return row

    def skip(self, number: int, shot: Shot) -> Record:
        self._unusable += 1
        return {"frame": number, "error": shot.problem}

    def _add_references(
        self, number: int, file: Path, outcomes: dict[str, Outcome], restored: Callable[[], Array]
    ) -> None:
        raw, best = (outcomes[side].image for side in SIDES)
        pictures = {"input": raw, "restored": best}
        if self._rate and self._quality:
            sharp = read_partner(raw, file, self._pairs[file])
            image = restored()  # first, since `auto` chooses its model then
            self._quality.add(number, raw, sharp, {self._restorer.model: image})
            self._rate.add(sharp, image, *(outcomes[side].record for side in SIDES))
            pictures = {"sharp": sharp, "blurred": raw, "restored": best}
        if self._boxes and label_file(labelled := self._pairs.get(file, file)):
            self._boxes.add(labelled, pictures)

    def finish(self, track: Array | None) -> tuple[Record, str, str]:
        """The summary, the page and the recommended parameters."""
        request = self._request
        comparison = self._comparison
        truth = None
        if track is not None:
            truth = trajectory.truth_at(self._clock.stamps, track)
            truth = trajectory.aligned(truth, [comparison.path(side) for side in SIDES])
            if truth is None:
                problem = f"{request.truth} shares fewer than three stamps with the poses"
                self._notes.append(f"{problem}, so there is no error.")
        restorer = self._runners["with"].restorer
        curve = self._sweep.curve() if self._sweep else None
        curve = curve if curve and len(curve.relative_sharpness) else None
        rate = None if self._source.files else self._source.rate
        summary: Record = {
            "format_version": FORMAT_VERSION,
            "input": request.input.resolve().name,
            "topic": self._source.topic,
            "rate_hz": rate,
            "families": self._settings.family,
            "engine": restorer.description if restorer else "",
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
