"""`ghost-deblur map`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ghost_deblur_ros.cli.common import say, settings_from, with_progress
from ghost_deblur_ros.cli.outputs import refuse_to_overwrite
from ghost_deblur_ros.core.errors import InputError, listed
from ghost_deblur_ros.io.sources import for_source, open_source
from ghost_deblur_ros.pipeline import Pipeline
from ghost_deblur_ros.poses.surveying.survey import survey
from ghost_deblur_ros.poses.surveying.views import Observation, Print, View
from ghost_deblur_ros.poses.tag_map import TagKey, TagMap, read_tag_map, write_tag_map
from ghost_deblur_ros.settings import Settings


def run(options: Namespace) -> None:
    settings = settings_from(options, {"map.landing_target": "", "gate.method": "never"})
    unmapped = replace(settings, map=replace(settings.map, file=""))
    refuse_to_overwrite(options.out, options, unmapped)
    try:
        earlier = _map_in(options.out, settings)
    except InputError as error:
        raise InputError(f"the output exists, and is no tag map to renew: {error}") from error
    configured = _map_in(Path(settings.map.file).expanduser(), settings) if settings.map.file else TagMap()
    # A size that all its tags share came from an earlier tag_size, which the new survey may be correcting.
    has_own_sizes = len({tag.size for tag in configured.world.values()}) > 1 or not settings.tag_size
    views, seen_twice = _views(options, settings if configured.world and has_own_sizes else unmapped)
    moving = {Print(key) for each in (earlier, configured) for bundle in each.bundles.values() for key in bundle}
    fixed = [{tag: view[tag] for tag in view if tag not in moving} for view in views]
    result = survey(fixed, options.origin, seen_twice)
    write_tag_map(options.out, result.world)
    unseen = earlier.world.keys() - {*result.world, *result.repeated, *result.left_out}
    for why, keys in (
        ("each is at several places, as if printed twice or moved", result.repeated),
        ("they were rarely or never seen with the others", result.left_out),
        ("only the earlier map had them", sorted(unseen)),
    ):
        if keys:
            say(f"left out, since {why}: {listed([f'{name}:{marker_id}' for name, marker_id in keys])}")
    kept = f"; kept the bundles {listed(list(earlier.bundles))}" if earlier.bundles else ""
    say(
        f"{options.out}: {len(result.world)} tags from {result.views} views; "
        f"corners fit within {result.median_error:.2f} px in the median{kept}"
    )


def _map_in(path: Path, settings: Settings) -> TagMap:
    """Empty before the first survey."""
    return read_tag_map(path, settings.family) if path.exists() and path.stat().st_size else TagMap()


def _views(options: Namespace, settings: Settings) -> tuple[list[View], set[TagKey]]:
    """Each frame's tags, and the ids that some frame shows twice."""
    views: list[View] = []
    seen_twice = set()
    with open_source(options.input, options.topic, settings.camera) as source:
        pipeline = Pipeline(for_source(settings, source))
        for shot in with_progress(source):
            if shot.frame is None:
                continue
            poses = pipeline.process(shot.frame, shot.camera).poses
            if poses.missing and not poses.targets and not any(views):
                raise InputError(poses.why_missing(shot.uncalibrated).removeprefix("no poses: "))
            views.append({})
            for target in poses.targets:
                if sighting := target.sighting:
                    key = sighting.marker.family, sighting.marker.id
                    if target.unique:
                        views[-1][Print(key)] = Observation(sighting, target.size, target.estimate.pose)
                    else:
                        seen_twice.add(key)
    return views, seen_twice
