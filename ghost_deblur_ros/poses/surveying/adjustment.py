"""Bundle adjustment: moves all tags and views at once, and the camera's calibration and readout with them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ghost_deblur_ros.core.camera import Camera
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import Pose, rotations, stacked_poses
from ghost_deblur_ros.poses.bundle import fit_all
from ghost_deblur_ros.poses.noise import corner_covariances
from ghost_deblur_ros.poses.shutter import USUAL_READOUT, Readout, row_times
from ghost_deblur_ros.poses.solver import UNIT_TAG, ray_slopes
from ghost_deblur_ros.poses.surveying.views import Layout, View
from ghost_deblur_ros.poses.tag_map import PlacedTag

ROBUST_BEYOND = 3.0  # standard deviations
MOST_STEPS = 60
SMALL_GAIN = 1e-5  # of the cost
NUDGE = 1e-4  # standard deviations of a prior
# How far the terms that all views share are usually off, as one standard deviation. Footage can overrule each.
SHARED_PRIORS = {
    "focal length": 0.01,  # share
    "aspect": 0.001,  # share
    "cx": 0.005,  # focal lengths
    "cy": 0.005,
    "k1": 0.01,
    "k2": 0.01,
    "readout": USUAL_READOUT,
}
READOUT = list(SHARED_PRIORS).index("readout")
LENS_TERMS = READOUT
PRIORS = np.array(list(SHARED_PRIORS.values()))
# Errors repeat from one view to the next, so many views of a tag tell no more than this many unrelated ones.
INDEPENDENT_VIEWS = 5


@dataclass(frozen=True, eq=False)
class Adjustment:
    layout: Layout
    walk: Array  # the camera's position at each view
    errors: Array  # (n, 4) px, of every view's tags' corners, in order
    pixels: Array  # (4n, 2), those corners
    camera: Camera
    readout: Readout
    lens_sigmas: Array  # of the lens's terms, in their units


@dataclass(frozen=True, eq=False)
class _State:
    tags: Pose
    views: Pose
    skews: Array  # (views, 2) px over a readout, beyond what the motion between frames explains
    shared: Array

    def moved(self, step: Array) -> "_State":
        """A tag turns about its centre, and a view about the camera. The first tag is the origin, and stays."""
        shared, tags, views = np.split(step, [len(PRIORS), len(PRIORS) + 6 * len(self.tags.position) - 6])
        tags = np.append(np.zeros(6), tags).reshape(-1, 6)
        views = views.reshape(-1, 8)
        turns = rotations(views[:, 3:6])
        return _State(
            Pose(rotations(tags[:, 3:]) @ self.tags.rotation, self.tags.position + tags[:, :3]),
            Pose(turns @ self.views.rotation, (turns @ self.views.position[..., None])[..., 0] + views[:, :3]),
            self.skews + views[:, 6:],
            self.shared + shared,
        )


def adjusted(guess: Layout, views: list[View], height: int) -> Adjustment:
    """The first tag of `guess` is the origin. `height` is the images'."""
    problem = _Problem(guess, views, height)
    state = _State(
        stacked_poses([tag.pose for tag in guess.values()]),
        stacked_poses([_map_in_camera(view, guess) for view in views]),
        np.zeros((len(views), 2)),
        np.zeros(len(PRIORS)),
    )
    for _ in range(2):  # the first fit shows how noisy the corners are, and how much the shutter skews
        state = _minimised(problem, state)
        problem.learn_from(state)
    variances = problem.variances(state)
    sigmas = np.sqrt(np.vstack([np.zeros(3), variances[len(PRIORS) :].reshape(-1, 3)]))
    layout = {
        key: PlacedTag(tag.size, Pose(state.tags.rotation[index], state.tags.position[index]), sigmas[index])
        for index, (key, tag) in enumerate(guess.items())
    }
    return Adjustment(
        layout,
        -(state.views.position[:, None] @ state.views.rotation)[:, 0],
        np.linalg.norm(problem.pixel_errors(state), axis=2),
        problem.pixels.reshape(-1, 2),
        problem.camera_with(state.shared),
        Readout(float(state.shared[READOUT]), float(np.sqrt(variances[READOUT]))),
        np.sqrt(variances[:LENS_TERMS]),
    )


def _map_in_camera(view: View, layout: Layout) -> Pose:
    fits = fit_all({tag.key: layout[tag] for tag in view}, [each.sighting for each in view.values()])
    return min(fits, key=lambda fit: fit.misfit).pose


def _minimised(problem: "_Problem", state: _State) -> _State:
    """Levenberg-Marquardt with exact steps. An iterative solver stops short along a long map's soft bends."""
    damping = 1e-4
    cost = problem.cost(state)
    information, gradient = problem.linearised(state)
    for _ in range(MOST_STEPS):
        damped = information + sparse.diags(damping * information.diagonal())
        tried = state.moved(-_factorised(damped).solve(gradient))
        gain = cost - problem.cost(tried)
        if not gain > 0:
            damping *= 10
            continue
        state = tried
        cost -= gain
        if gain < SMALL_GAIN * cost and damping < 1e-6:
            break
        damping /= 10
        information, gradient = problem.linearised(state)
    return state


def _factorised(information: sparse.spmatrix) -> "sparse.linalg.SuperLU":
    return splu(information.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


class _Problem:
    def __init__(self, guess: Layout, views: list[View], height: int) -> None:
        numbers = {key: number for number, key in enumerate(guess)}
        self._tag_of = np.array([numbers[key] for view in views for key in view])
        self._view_of = np.array([number for number, view in enumerate(views) for _ in view])
        observations = [each for view in views for each in view.values()]
        sightings = [each.sighting for each in observations]
        self._camera = sightings[0].camera
        self._corners = np.array([UNIT_TAG * each.size for each in observations])
        self.pixels = np.array([each.marker.corners for each in sightings])
        self._times = row_times(self.pixels, height)
        self._velocities = np.array([each.velocity for each in sightings])[:, None]
        self._speed_errors = np.array([next(iter(view.values())).sighting.speed_error for view in views])
        self._skew_sigmas = USUAL_READOUT * self._speed_errors
        covariances = corner_covariances([each.marker for each in sightings])
        excess = np.array([each.excess for each in sightings])
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariances)) / excess[:, None, None]
        self._tag_count = len(guess)
        self._repeats = max(len(observations) / len(guess) / INDEPENDENT_VIEWS, 1)
        self._whitening /= np.sqrt(self._repeats)
        self._robust_beyond = 8 * ROBUST_BEYOND**2 / self._repeats

    def camera_with(self, shared: Array) -> Camera:
        parameters = self._camera.parameters
        focal, aspect, cx, cy, k1, k2 = shared[:LENS_TERMS]
        parameters[2:6] += cx * parameters[0], cy * parameters[1], k1, k2
        parameters[:2] *= np.exp([focal + aspect, focal - aspect])
        return self._camera.with_parameters(parameters)

    def pixel_errors(self, state: _State) -> Array:
        seen = self._seen(state)
        skews = state.shared[READOUT] * self._velocities + state.skews[self._view_of, None]
        projected = self.camera_with(state.shared).project(seen[..., :2] / np.maximum(seen[..., 2:], 1e-6))
        return projected + self._times * skews - self.pixels

    def cost(self, state: _State) -> float:
        """Soft L1 for each tag, which still closes a loop, and heavier tails for the shared terms."""
        if not np.abs(state.shared).max() < 10:
            return np.inf
        tags = 2 * self._robust_beyond * np.sqrt(1 + self._misfits(state) / self._robust_beyond)
        tags -= 2 * self._robust_beyond
        skews = (state.skews / self._skew_sigmas[:, None]) ** 2 / self._repeats
        return float(tags.sum() + skews.sum() + 4 * np.log1p((state.shared / PRIORS) ** 2 / 4).sum())

    def learn_from(self, state: _State) -> None:
        usual_misfit = 7.34 / self._repeats  # the median of chi squared with eight degrees of freedom
        spare_share = max(1 - (self._tag_count + len(state.skews)) * 6 / (8 * len(self.pixels)), 0.1)
        self._whitening /= np.sqrt(max(np.median(self._misfits(state)) / usual_misfit / spare_share, 0.05))
        self._skew_sigmas = Readout(float(state.shared[READOUT]), USUAL_READOUT / 10).typical * self._speed_errors

    def linearised(self, state: _State) -> tuple[sparse.spmatrix, Array]:
        """The information matrix and the gradient, for `_State.moved`."""
        weights = self._whitening / (1 + self._misfits(state) / self._robust_beyond)[:, None, None] ** 0.25
        slopes = self._sparse(weights @ self._pixel_slopes(state), len(state.skews))
        errors = (weights @ self.pixel_errors(state).reshape(-1, 8, 1)).ravel()
        of_views = np.zeros((len(state.skews), 8))
        of_views[:, 6:] = self._skew_sigmas[:, None] ** -2 / self._repeats
        of_tags = np.zeros(6 * self._tag_count - 6)
        priors = np.concatenate([1 / (PRIORS**2 + state.shared**2 / 4), of_tags, of_views.ravel()])
        values = np.concatenate([state.shared, of_tags, np.pad(state.skews, ((0, 0), (6, 0))).ravel()])
        return slopes.T @ slopes + sparse.diags(priors + 1e-9), slopes.T @ errors + priors * values

    def variances(self, state: _State) -> Array:
        """Of the shared terms, and then of each tag's position but the origin's."""
        information, gradient = self.linearised(state)
        factors = _factorised(information)
        positions = len(PRIORS) + 6 * np.arange(self._tag_count - 1)[:, None] + np.arange(3)
        wanted = np.append(np.arange(len(PRIORS)), positions)
        return np.array([factors.solve(np.eye(1, len(gradient), index)[0])[index] for index in wanted])

    def _seen(self, state: _State) -> Array:
        """(n, 4, 3): each observation's corners in its camera's frame."""
        in_map = self._corners @ state.tags.rotation[self._tag_of].swapaxes(1, 2)
        in_map += state.tags.position[self._tag_of, None]
        return in_map @ state.views.rotation[self._view_of].swapaxes(1, 2) + state.views.position[self._view_of, None]

    def _misfits(self, state: _State) -> Array:
        return ((self._whitening @ self.pixel_errors(state).reshape(-1, 8, 1)) ** 2).sum((1, 2))

    def _pixel_slopes(self, state: _State) -> Array:
        """(n, 8, 21): by the shared terms, the tag's pose, and the view's pose and skew."""
        seen = self._seen(state)
        rays = seen[..., :2] / np.maximum(seen[..., 2:], 1e-6)
        per_ray = self.camera_with(state.shared).linearised(rays)[1]

        def by_pose(pivots: Array) -> Array:
            return per_ray @ ray_slopes((seen - pivots[:, None])[:, None], pivots).reshape(-1, 4, 2, 6)

        to_camera = state.views.rotation[self._view_of, None]
        by_tag = np.concatenate([half @ to_camera for half in np.split(by_pose(seen.mean(1)), 2, 3)], 3)
        by_view = by_pose(np.zeros((len(seen), 3)))
        errors = self.pixel_errors(state)
        by_shared = [
            (self.pixel_errors(replace(state, shared=state.shared + nudge)) - errors) / nudge.sum()
            for nudge in np.diag(NUDGE * PRIORS)
        ]
        by_skew = self._times[..., None] * np.eye(2)
        return np.concatenate([np.stack(by_shared, 3), by_tag, by_view, by_skew], 3).reshape(len(seen), 8, -1)

    def _sparse(self, slopes: Array, view_count: int) -> sparse.spmatrix:
        first_view = len(PRIORS) + 6 * self._tag_count
        columns = np.hstack(
            [
                np.tile(np.arange(len(PRIORS)), (len(slopes), 1)),
                len(PRIORS) + 6 * self._tag_of[:, None] + np.arange(6),
                first_view + 8 * self._view_of[:, None] + np.arange(8),
            ]
        )
        starts = np.arange(8 * len(slopes) + 1) * columns.shape[1]
        shape = 8 * len(slopes), first_view + 8 * view_count
        matrix = sparse.csr_matrix((slopes.ravel(), columns.repeat(8, 0).ravel(), starts), shape)
        return matrix[:, np.delete(np.arange(shape[1]), len(PRIORS) + np.arange(6))]
