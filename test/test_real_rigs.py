"""What real rigs have and simple simulations lack: a wrong calibration, a rolling shutter, and maps that drift."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.poses.map_writing import write_tag_map
from ghost_deblur_ros.poses.surveying.findings import of_calibration, of_drift
from ghost_deblur_ros.poses.surveying.levelling import plane_axes, turned
from ghost_deblur_ros.poses.surveying.survey import survey
from ghost_deblur_ros.poses.surveying.views import Observation, Print
from ghost_deblur_ros.poses.tag_map import PlacedTag, Refinement
from ghost_deblur_ros.settings import load_settings
from ghost_deblur_ros.tools.synthesis.flight import LOOKING_DOWN, VGA

SIZE = 0.16
CHI_SQUARE_95 = 7.815
FLOOR = {
    ("tag36h11", number): PlacedTag(SIZE, Pose(position=np.array([0.4 * column, 0.4 * row, 0])))
    for number, (row, column) in enumerate(np.ndindex(5, 5))
}
LONG_FOCUS = VGA.with_parameters(VGA.parameters * [1.17, 1.17, 1, 1, 1, 1, 1, 1, 1])


def hand_held(time):
    attitude = rotation_from_rpy(0.45 * np.sin(2.1 * time), 0.45 * np.cos(1.7 * time), 0.8 * time) @ LOOKING_DOWN
    return Pose(
        attitude, np.array([0.8, 0.8, 0]) - (1.7 + 0.3 * np.sin(time)) * attitude[:, 2] + 0.3 * np.sin(3 * time)
    )


def filmed(tags, path, times, lens=VGA, readout=0.0):
    """Each frame's stamp, true pose and markers."""
    rng = np.random.default_rng(0)
    corners = np.array([tag.corners for tag in tags.values()])

    def pixels(time):
        seen = path(time).inverse().apply(corners)
        return lens.project((seen[..., :2] / seen[..., 2:]).clip(-1, 1))

    for time in times:
        still = pixels(time)
        skew = (pixels(time + readout / 2) - pixels(time - readout / 2)) * (still[..., 1:] / 480 - 0.5)
        quads = still + skew + rng.normal(0, 0.07, still.shape)
        pairs = zip(tags, quads, strict=True)
        markers = [Marker(*key, quad, edge_width=2) for key, quad in pairs if ((quad > 0) & (quad < (639, 479))).all()]
        yield round(1e9 * (time + 1)), path(time), markers


def surveyed(frames, camera=VGA):
    estimate = PoseEstimator(load_settings(None, {"tag_size": SIZE}))
    views = [
        {
            Print(("tag36h11", target.marker.id)): Observation(target.sighting, SIZE, target.estimate.pose)
            for target in estimate(markers, camera, (480, 640), stamp).targets
        }
        for stamp, _, markers in frames
    ]
    return survey(views, 480)


def located(frames, camera, map_file):
    """The median error of the camera's position, and the share of errors inside the 95% ellipsoid."""
    estimate = PoseEstimator(load_settings(None, {"map.file": map_file}))
    errors = []
    inside = []
    for stamp, truth, markers in frames:
        if not (world := estimate(markers, camera, (480, 640), stamp).world):
            errors.append(np.ones(3))
            continue
        pose = world.pose.inverse()
        errors.append(error := pose.position - truth.position)
        inside.append(error @ np.linalg.solve(pose.covariance[:3, :3], error) < CHI_SQUARE_95)
    return np.median(np.linalg.norm(errors, axis=1)), np.mean(inside)


def test_a_survey_finds_a_wrong_focal_length_and_the_readout_and_its_map_corrects_them(tmp_path):
    result = surveyed(filmed(FLOOR, hand_held, np.arange(0, 4, 1 / 15), readout=0.025), LONG_FOCUS)
    found = result.adjustment
    assert found.camera.matrix[0, 0] == pytest.approx(520, rel=0.005)
    assert found.readout.mean == pytest.approx(0.025, abs=0.002)
    (finding,) = of_calibration(LONG_FOCUS, found, 480)
    assert "17% too long" in finding and not list(of_drift(result.world))

    refinement = Refinement(LONG_FOCUS.parameters, found.camera.parameters, *astuple(found.readout))
    write_tag_map(tmp_path / "tags.yaml", turned(result.world, plane_axes(result.world)), refinement)
    later = list(filmed(FLOOR, hand_held, np.arange(10, 12, 1 / 30), readout=0.025))
    for camera in (LONG_FOCUS, VGA):  # another calibration is left as it is
        assert located(later, camera, tmp_path / "tags.yaml")[0] < 0.006


def test_a_right_calibration_passes_in_silence():
    found = surveyed(filmed(FLOOR, hand_held, np.arange(0, 4, 0.15))).adjustment
    assert list(of_calibration(VGA, found, 480)) == [] and abs(found.readout.mean) < 0.002


@pytest.mark.parametrize(
    ("lens", "readout", "misplacement"),
    [
        (VGA, 0.03, 0),
        (VGA, 0, 0.004),
        (replace(VGA, distortion=np.array([0.03, 0, 0, 0, 0])), 0, 0),
        (VGA.with_parameters(VGA.parameters * [1.03, 1.03, 1, 1, 1, 1, 1, 1, 1]), 0, 0),
    ],
)
def test_the_covariance_grows_with_what_the_misfit_shows(tmp_path, lens, readout, misplacement):
    rng = np.random.default_rng(1)
    typed = {
        key: replace(tag, pose=Pose(position=tag.pose.position + rng.normal(0, misplacement, 3)))
        for key, tag in FLOOR.items()
    }
    write_tag_map(tmp_path / "tags.yaml", typed)
    frames = filmed(FLOOR, hand_held, np.arange(0, 5, 1 / 30), lens, readout)
    assert located(frames, VGA, tmp_path / "tags.yaml")[1] > 0.85


def test_a_long_wall_is_said_to_drift_and_its_sigmas_cover_it():
    wall = {
        ("tag36h11", number): PlacedTag(SIZE, Pose(position=np.array([0.5 * number, 0.2 * (number % 2), 0])))
        for number in range(40)
    }
    lens = replace(VGA, distortion=np.array([-0.01, 0, 0, 0, 0]))
    frames = filmed(wall, lambda time: Pose(LOOKING_DOWN, np.array([time, 0.1, 1.5])), np.arange(0, 19.5, 0.2), lens)
    world = surveyed(frames).world
    (finding,) = of_drift(world)
    assert "tag36h11:39" in finding
    assert all(
        (np.abs(tag.pose.position - wall[key].pose.position) <= 3 * tag.sigma).all() for key, tag in world.items()
    )


def test_levelling_takes_out_the_origin_tags_tilt_and_needs_a_plane():
    tilt = rotation_from_rpy(0.02, -0.03, 0)
    tilted = turned(FLOOR, tilt)
    level = turned(tilted, plane_axes(tilted))
    assert max(np.abs(tag.corners - FLOOR[key].corners).max() for key, tag in level.items()) < 0.002
    assert max(np.abs(tag.corners[:, 2]).max() for tag in level.values()) < 1e-9
    assert plane_axes(FLOOR | {("tag36h11", 99): PlacedTag(SIZE, Pose(position=np.array([1, 1, 0.5])))}) is None
