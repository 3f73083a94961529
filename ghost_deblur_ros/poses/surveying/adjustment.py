"""Bundle adjustment: moves all tags and views at once."""

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares

from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose, rotations
from ghost_deblur_ros.poses.bundle import fit_all
from ghost_deblur_ros.poses.solver import UNIT_TAG, errors, measurements
from ghost_deblur_ros.poses.surveying.views import Layout, View
from ghost_deblur_ros.poses.tag_map import PlacedTag

ROBUST_BEYOND = 3.0  # standard deviations


def adjusted(guess: Layout, views: list[View]) -> tuple[Layout, Array]:
    """The map that fits best, and the (n, 4) errors in pixels of every view's tags' corners, in order."""
    keys = list(guess)
    cameras = [_camera_of(view, guess) for view in views]
    poses = [*(tag.pose for tag in guess.values()), *cameras]
    tag_of, camera_of = np.array(
        [(keys.index(key), len(keys) + number) for number, view in enumerate(views) for key in view]
    ).T
    observations = [each for view in views for each in view.values()]
    rays, whitening = measurements([each.sighting for each in observations])
    corners = np.array([UNIT_TAG * each.size for each in observations])
    first_rotations = np.array([p.rotation for p in poses])
    first_positions = np.array([p.position for p in poses])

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
    to_pixels = np.array([each.sighting.to_pixels for each in observations])
    pixels = to_pixels @ np.linalg.solve(whitening, solution.fun.reshape(-1, 8, 1))
    world = {key: PlacedTag(guess[key].size, Pose(rotation[i], position[i])) for i, key in enumerate(keys)}
    return world, np.linalg.norm(pixels.reshape(-1, 4, 2), axis=2)


def _camera_of(view: View, layout: Layout) -> Pose:
    fits = fit_all({tag.key: layout[tag] for tag in view}, [each.sighting for each in view.values()])
    return min(fits, key=lambda fit: fit.misfit).pose
