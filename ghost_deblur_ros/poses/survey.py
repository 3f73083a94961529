"""Builds a tag map from many views: chains relative poses for a first guess, then adjusts the whole bundle."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares
from scipy.sparse.csgraph import shortest_path

from ghost_deblur_ros.errors import InputError
from ghost_deblur_ros.frame import Array
from ghost_deblur_ros.poses.bundle import fit_all
from ghost_deblur_ros.poses.noise import corner_covariances
from ghost_deblur_ros.poses.solver import UNIT_TAG, Sighting, errors
from ghost_deblur_ros.poses.tag_map import Body, PlacedTag, TagKey
from ghost_deblur_ros.rigid import Pose, rotations

LEAST_SIGHTINGS, MOST_VIEWS, PAIR_SAMPLES = 3, 200, 20
ROBUST_BEYOND = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Observation:
    sighting: Sighting
    size: float
    pose: Pose  # of the tag in the camera, from this view alone


View = dict[TagKey, Observation]


@dataclass(frozen=True)
class Survey:
    world: Body
    left_out: list[TagKey]  # seen too rarely, or never together with the others
    views: int
    median_error: float  # px


def survey(views: list[View], origin: int | None = None) -> Survey:
    seen = Counter(key for view in views for key in view)
    shared = [view for view in views if len(view) > 1]
    often = Counter(key for view in shared for key in view)
    keys = sorted(key for key, count in often.items() if count >= LEAST_SIGHTINGS)
    if len(keys) < 2:
        raise InputError(f"a map needs two tags that are seen together in at least {LEAST_SIGHTINGS} frames")
    first = next((key for key in keys if origin in (None, key[1])), None)
    if first is None:
        raise InputError(
            f"the origin, id {origin}, is not among the tags seen with others: {', '.join(str(key[1]) for key in keys)}"
        )
    guess = _chained(shared, [first, *(key for key in keys if key != first)])
    if len(guess) < 2:
        raise InputError(f"id {first[1]} is not linked to any other tag; choose another origin")
    chosen = _spread([kept for view in shared if len(kept := {key: view[key] for key in view if key in guess}) > 1])
    world, error = _adjusted(guess, chosen)
    return Survey(world, sorted(seen.keys() - world.keys()), len(chosen), error)


def _chained(views: list[View], keys: list[TagKey]) -> Body:
    """Places each tag along the best-observed path from the first."""
    number, pairs = {key: index for index, key in enumerate(keys)}, defaultdict[tuple[int, int], list[View]](list)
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
        parent, together = keys[parents[child]], pairs[min(child, parents[child]), max(child, parents[child])]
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


def _spread(views: list[View]) -> list[View]:
    """An even sample, and then whatever it takes to keep every pair of tags that was seen together."""
    step = -(-len(views) // MOST_VIEWS)
    chosen = views[::step]
    links = {pair for view in chosen for pair in combinations(sorted(view), 2)}
    for view in views:
        if not links.issuperset(pairs := list(combinations(sorted(view), 2))):
            chosen.append(view)
            links.update(pairs)
    return chosen


def _adjusted(guess: Body, views: list[View]) -> tuple[Body, float]:
    keys = list(guess)
    cameras = [
        min(fit_all(guess, [each.sighting for each in view.values()]), key=lambda fit: fit.misfit).pose
        for view in views
    ]
    poses = [*(tag.pose for tag in guess.values()), *cameras]
    tag_of, camera_of = np.array(
        [(keys.index(key), len(keys) + number) for number, view in enumerate(views) for key in view]
    ).T
    observations = [each for view in views for each in view.values()]
    rays, whitening = (
        np.array([getattr(each.sighting, name) for each in observations]) for name in ("rays", "whitening")
    )
    corners = np.array([UNIT_TAG * each.size for each in observations])
    first_rotations, first_positions = np.array([p.rotation for p in poses]), np.array([p.position for p in poses])

    def moved(steps: Array) -> tuple[Array, Array]:
        steps = np.vstack([np.zeros(6), steps.reshape(-1, 6)])  # the origin stays
        return rotations(steps[:, 3:]) @ first_rotations, first_positions + steps[:, :3]

    def misfits(steps: Array) -> Array:
        rotation, position = moved(steps)
        in_world = corners @ rotation[tag_of].swapaxes(1, 2) + position[tag_of, None]
        return errors(
            in_world @ rotation[camera_of].swapaxes(1, 2) + position[camera_of, None], rays, whitening
        ).ravel()

    depends = sparse.coo_matrix(
        (np.ones(2 * len(rays)), (np.tile(np.arange(len(rays)), 2), np.append(tag_of, camera_of)))
    )
    sparsity = sparse.kron(depends.tocsr()[:, 1:], np.ones((8, 6)))
    solution = least_squares(
        misfits,
        np.zeros(6 * len(poses) - 6),
        jac_sparsity=sparsity,
        x_scale="jac",
        loss="soft_l1",
        f_scale=ROBUST_BEYOND,
        max_nfev=100,
        ftol=1e-6,
        tr_options={"atol": 1e-9, "btol": 1e-9, "maxiter": 1000},
    )
    rotation, position = moved(solution.x)
    pixels = np.linalg.cholesky(
        corner_covariances([each.sighting.marker for each in observations])
    ) @ solution.fun.reshape(-1, 8, 1)
    world = {key: PlacedTag(guess[key].size, Pose(rotation[i], position[i])) for i, key in enumerate(keys)}
    return world, float(np.median(np.linalg.norm(pixels.reshape(-1, 2), axis=1)))
