"""A first guess of a map, from the relative poses of tags that were seen together."""

from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ghost_deblur_ros.core.rigid import Pose
from ghost_deblur_ros.poses.surveying.views import Layout, Print, View
from ghost_deblur_ros.poses.tag_map import PlacedTag

PAIR_SAMPLES = 20


def chained(views: list[View], keys: list[Print]) -> Layout:
    """Places each tag along the best-observed path from the first."""
    number = {key: index for index, key in enumerate(keys)}
    pairs = defaultdict[tuple[int, int], list[View]](list)
    for view in views:
        for a, b in combinations(sorted(number[key] for key in view if key in number), 2):
            pairs[a, b].append(view)
    costs = np.zeros((len(keys), len(keys)))
    for (a, b), together in pairs.items():
        costs[a, b] = 1 / len(together)
    distances, parents = shortest_path(costs, directed=False, indices=0, return_predecessors=True)
    sizes = {key: each.size for view in views for key, each in view.items()}
    placed = {keys[0]: PlacedTag(sizes[keys[0]], Pose())}
    for child in np.argsort(distances)[1 : np.isfinite(distances).sum()]:
        parent = keys[parents[child]]
        together = pairs[min(child, parents[child]), max(child, parents[child])]
        steps = [
            view[parent].pose.inverse() @ view[keys[child]].pose
            for view in together[:: max(len(together) // PAIR_SAMPLES, 1)]
        ]
        pose = placed[parent].pose @ _medoid(steps)
        placed[keys[child]] = PlacedTag(sizes[keys[child]], Pose(pose.rotation, pose.position))
    return placed


def _medoid(poses: list[Pose]) -> Pose:
    """Unlike a mean, it ignores the views in which a tag's pose was flipped."""
    values = np.array([np.append(pose.rotation, pose.position) for pose in poses])
    return poses[int(np.linalg.norm(values[:, None] - values, axis=2).sum(1).argmin())]
