"""`ghost-deblur map`."""

from argparse import Namespace
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

import numpy as np

from ghost_deblur_ros.cli.common import say, settings_from, with_progress
from ghost_deblur_ros.cli.outputs import MAP_DRAWING, refuse_other_kind, refuse_to_overwrite
from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.errors import InputError, listed
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.io.map_drawing import draw_map
from ghost_deblur_ros.io.sources import for_source, open_source
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.poses.map_reading import read_tag_map
from ghost_deblur_ros.poses.map_writing import write_tag_map
from ghost_deblur_ros.poses.surveying.findings import of_calibration, of_drift
from ghost_deblur_ros.poses.surveying.levelling import plane_axes, turned
from ghost_deblur_ros.poses.surveying.survey import Survey, survey
from ghost_deblur_ros.poses.surveying.views import Observation, Print, View
from ghost_deblur_ros.poses.tag_map import Body, Refinement, TagKey, TagMap
from ghost_deblur_ros.settings import Settings

LEAST_READOUT = 0.002  # s; less is what a global shutter's noise gives


@dataclass
class _Footage:
    views: list[View] = field(default_factory=list)
    seen_twice: set[TagKey] = field(default_factory=set)  # ids that one frame shows twice
    calibration: Camera | None = None
    height: int = 0


def run(options: Namespace) -> None:
    settings = settings_from(options, {"map.landing_target": "", "map.odom_frame": "", "gate.method": "never"})
    unmapped = replace(settings, map=replace(settings.map, file=""))
    refuse_to_overwrite(options.out, options, unmapped)
    try:
        earlier = _map_in(options.out, settings, only_ours=True)
    except InputError as error:
        raise InputError(f"the output exists, and is no tag map to renew: {error}") from error
    configured = _map_in(Path(settings.map.file).expanduser(), settings) if settings.map.file else TagMap()
    # A size that all its tags share came from an earlier tag_size, which the new survey may be correcting.
    has_own_sizes = len({tag.size for tag in configured.world.values()}) > 1 or not settings.tag_size
    is_needed = configured.standalone or (configured.world and has_own_sizes)
    footage = _footage(options, settings if is_needed else unmapped)
    moving = {Print(key) for each in (earlier, configured) for bundle in each.bundles.values() for key in bundle}
    fixed = [{tag: view[tag] for tag in view if tag not in moving} for view in footage.views]
    result = survey(fixed, footage.height, options.origin, footage.seen_twice)
    assert footage.calibration

    axes = plane_axes(result.world) if options.level else np.eye(3)
    if axes is None:
        raise InputError("the tags do not lie in one plane, so there is none to level the map to; leave out --level")
    world = turned(result.world, axes)
    found = result.adjustment
    refinement = Refinement(footage.calibration.parameters, found.camera.parameters, *astuple(found.readout))
    write_tag_map(options.out, world, refinement)
    _draw(options.out, world, found.walk @ axes)
    for finding in (*of_calibration(footage.calibration, found, footage.height), *of_drift(world)):
        say(finding)
    _report(options.out, result, earlier)


def _map_in(path: Path, settings: Settings, only_ours: bool = False) -> TagMap:
    """Empty before the first survey."""
    return read_tag_map(path, settings, only_ours=only_ours) if path.exists() and path.stat().st_size else TagMap()


def _footage(options: Namespace, settings: Settings) -> _Footage:
    footage = _Footage()
    with open_source(options.input, options.topic, settings.camera) as source:
        pipeline = Pipeline(for_source(settings, source))
        for shot in with_progress(source):
            if shot.frame is None:
                continue
            result = pipeline.process(shot.frame, shot.camera)
            poses = result.poses
            if poses.missing and not poses.targets and not any(footage.views):
                raise InputError(poses.why_missing(shot.uncalibrated).removeprefix("no poses: "))
            if poses.targets and result.camera:
                if footage.calibration and not np.allclose(footage.calibration.parameters, result.camera.parameters):
                    raise InputError(
                        "the calibration changes during the recording; survey with one setting of the lens"
                    )
                footage.calibration = result.camera
                footage.height = len(shot.frame.image)
            footage.views.append({})
            for target in poses.targets:
                if sighting := target.sighting:
                    key = sighting.marker.family, sighting.marker.id
                    if target.unique:
                        footage.views[-1][Print(key)] = Observation(sighting, target.size, target.estimate.pose)
                    else:
                        footage.seen_twice.add(key)
    return footage


def _draw(out: Path, world: Body, walk: Array) -> None:
    drawing = out.with_suffix(".svg")
    try:
        refuse_other_kind(drawing, MAP_DRAWING)
    except InputError:
        say(f"the map is not drawn, since {drawing} is something else")
    else:
        draw_map(drawing, world, walk)


def _report(out: Path, result: Survey, earlier: TagMap) -> None:
    unseen = earlier.world.keys() - {*result.world, *result.repeated, *result.left_out}
    for why, keys in (
        ("each is at several places, as if printed twice or moved", result.repeated),
        ("they were rarely or never seen with the others", result.left_out),
        ("only the earlier map had them", sorted(unseen)),
    ):
        if keys:
            say(f"left out, since {why}: {listed([f'{name}:{marker_id}' for name, marker_id in keys])}")
    found = result.adjustment
    worst = max(float(np.linalg.norm(tag.sigma)) for tag in result.world.values())
    parts = [
        f"{len(result.world)} tags from {result.views} views",
        f"corners fit within {np.median(found.errors):.2f} px in the median",
        f"the least certain tag has a sigma of {1000 * worst:.0f} mm",
    ]
    if abs(found.readout.mean) > max(3 * found.readout.sigma, LEAST_READOUT):
        parts.append(f"the rolling shutter takes {1000 * abs(found.readout.mean):.0f} ms")
    if earlier.bundles:
        parts.append(f"kept the bundles {listed(list(earlier.bundles))}")
    say(f"{out}: {'; '.join(parts)}")
