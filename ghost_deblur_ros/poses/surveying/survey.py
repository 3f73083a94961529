"""Chains relative poses for a first guess, adjusts the whole bundle, and checks that every link holds."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ghost_deblur_ros.core.errors import InputError, listed
from ghost_deblur_ros.poses.surveying.adjustment import Adjustment, adjusted
from ghost_deblur_ros.poses.surveying.chaining import chained
from ghost_deblur_ros.poses.surveying.copies import with_copies_apart
from ghost_deblur_ros.poses.surveying.views import Print, View, with_central_velocities
from ghost_deblur_ros.poses.tag_map import Body, TagKey

LEAST_SIGHTINGS = 3
MOST_VIEWS = 200
BROKEN_BEYOND = 0.25  # tag sides by which a corner misses; blur and a rolling shutter stay far below


@dataclass(frozen=True)
class Survey:
    world: Body
    left_out: list[TagKey]  # seen too rarely, or never together with the others
    repeated: list[TagKey]  # at several places; left out too, since a robot could not tell which it sees
    views: int
    adjustment: Adjustment


@dataclass(frozen=True)
class _Solution:
    adjustment: Adjustment
    views: list[View]


def survey(views: list[View], height: int, origin: int | None = None, seen_twice: Collection[TagKey] = ()) -> Survey:
    """`views` are the frames in order, `height` px high. `seen_twice` are the ids that some frame showed twice."""
    views = with_central_velocities(views)
    repeated = set(seen_twice)
    solution = _solved(views, height, origin, repeated)
    if _contradicted(solution):
        views = with_copies_apart(views)
        repeated |= {tag.key for view in views for tag in view if tag.copy}
        solution = _solved(views, height, origin, repeated)
    if suspects := _contradicted(solution):
        raise InputError(
            f"no one map fits the views of ids {_ids(suspects)}; "
            "an id may be printed twice, or a tag may have moved or have another size"
        )
    world = {tag.key: placed for tag, placed in solution.adjustment.layout.items() if tag.key not in repeated}
    left_out = {tag.key for view in views for tag in view} - world.keys() - repeated
    return Survey(world, sorted(left_out), sorted(repeated), len(solution.views), solution.adjustment)


def _solved(views: list[View], height: int, origin: int | None, repeated: set[TagKey]) -> _Solution:
    shared = [view for view in views if len(view) > 1]
    often = Counter(tag for view in shared for tag in view)
    tags = sorted(tag for tag, count in often.items() if count >= LEAST_SIGHTINGS)
    unique = [tag for tag in tags if tag.key not in repeated]
    if any(marker_id == origin for _, marker_id in repeated):
        raise InputError(f"the origin, id {origin}, is at several places; choose another origin")
    if len(unique) < 2:
        twice = f", and these ids are at several places: {_ids(repeated)}" if repeated else ""
        raise InputError(f"a map needs two tags that are seen together in at least {LEAST_SIGHTINGS} frames{twice}")
    first = next((tag for tag in unique if origin in (None, tag.key[1])), None)
    if first is None:
        others = _ids([tag.key for tag in unique])
        raise InputError(f"the origin, id {origin}, is not among the tags seen with others: {others}")
    guess = chained(shared, [first, *(tag for tag in tags if tag != first)])
    if len(guess) < 2:
        raise InputError(f"id {first.key[1]} is not linked to any other tag; choose another origin")
    chosen = _spread([kept for view in shared if len(kept := {tag: view[tag] for tag in view if tag in guess}) > 1])
    return _Solution(adjusted(guess, chosen, height), chosen)


def _contradicted(solution: _Solution) -> set[TagKey]:
    """The tags of each pair that misses in most of the views that show both. A median over all views hides them."""
    errors = iter(solution.adjustment.errors.max(1))
    misses: dict[tuple[Print, Print], list[bool]] = defaultdict(list)
    for view in solution.views:
        is_off = {tag: next(errors) > BROKEN_BEYOND * each.sighting.marker.side for tag, each in view.items()}
        for first, second in combinations(sorted(view), 2):
            misses[first, second].append(is_off[first] or is_off[second])
    return {tag.key for pair, missed in misses.items() if np.mean(missed) > 0.5 for tag in pair}


def _ids(keys: Collection[TagKey]) -> str:
    return listed([str(marker_id) for _, marker_id in sorted(keys)])


def _spread(views: list[View]) -> list[View]:
    """An even sample, and then whatever it takes to keep every pair of tags that was seen together."""
    step = -(-len(views) // MOST_VIEWS)
    chosen = set(range(0, len(views), step))
    links = {pair for view in views[::step] for pair in combinations(sorted(view), 2)}
    for number, view in enumerate(views):
        if not links.issuperset(pairs := list(combinations(sorted(view), 2))):
            chosen.add(number)
            links.update(pairs)
    return [views[number] for number in sorted(chosen)]
