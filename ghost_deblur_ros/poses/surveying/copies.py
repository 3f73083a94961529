"""Tells apart the copies of an id that was printed more than once."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.poses.surveying.chaining import chained
from ghost_deblur_ros.poses.surveying.views import Print, View

LONGEST_DROPOUT = 5  # frames
SAME_BEARING = 0.3  # of the distance from a neighbour, whose own tilt is known only roughly
SAME_PLACE = 1.5  # tag sides; nearer copies would have been seen together


def with_copies_apart(views: list[View]) -> list[View]:
    """Places each run of sightings by itself, and joins those of one id that then lie at one place."""
    runs = _relabelled(views, {tag: _runs_of(tag, views) for tag in {tag for view in views for tag in view}})
    by_sightings = [run for run, _ in Counter(run for view in runs for run in view).most_common()]
    layout = chained(runs, by_sightings)
    places: dict[Print, list[Array]] = defaultdict(list)
    copy_of = {}
    for run in filter(layout.__contains__, by_sightings):
        tag = layout[run]
        copy_of[run] = _index_near(places[Print(run.key)], tag.pose.position, SAME_PLACE * tag.size)
    return [{Print(run.key, copy_of.get(run, 0)): each for run, each in view.items()} for view in runs]


def _runs_of(tag: Print, views: list[View]) -> DisjointSet:
    """Joins the views that surely show the same print: it was followed, or it lies alike beside a neighbour."""
    numbers = [number for number, view in enumerate(views) if tag in view]
    runs = DisjointSet(numbers)
    for earlier, later in pairwise(numbers):
        if later - earlier <= LONGEST_DROPOUT and _is_followed(tag, views[earlier], views[later]):
            runs.merge(earlier, later)
    offsets: dict[Print, list[Array]] = defaultdict(list)
    first_view: dict[tuple[Print, int], int] = {}
    for number in numbers:
        view = views[number]
        for neighbour in view.keys() - {tag}:
            offset = view[neighbour].pose.inverse().apply(view[tag].pose.position)
            index = _index_near(offsets[neighbour], offset, SAME_BEARING * float(np.linalg.norm(offset)))
            runs.merge(first_view.setdefault((neighbour, index), number), number)
    return runs


def _is_followed(tag: Print, before: View, after: View) -> bool:
    """Unrelated photos may show an id at one spot by chance, but then among other neighbours."""
    first = before[tag].sighting.marker
    second = after[tag].sighting.marker
    has_other_neighbours = before.keys() & after.keys() == {tag} and min(len(before), len(after)) > 1
    return not has_other_neighbours and bool(np.abs(second.corners - first.corners).max() < first.side)


def _relabelled(views: list[View], runs: dict[Print, DisjointSet]) -> list[View]:
    return [{Print(tag.key, runs[tag][number]): view[tag] for tag in view} for number, view in enumerate(views)]


def _index_near(points: list[Array], point: Array, reach: float) -> int:
    """Of the first of `points` within reach. If there is none, the point is added."""
    for index, known in enumerate(points):
        if np.linalg.norm(known - point) < reach:
            return index
    points.append(point)
    return len(points) - 1
