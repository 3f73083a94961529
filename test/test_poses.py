import json

import cv2
import numpy as np
import pytest
import yaml
from helpers import degrees_between, seen
from test_camera import LENSES, info

from ghost_deblur_ros import Camera, Pipeline
from ghost_deblur_ros.core.camera import camera_from_info
from ghost_deblur_ros.core.rigid import (
    Pose,
    rotation_from_quaternion,
    rotation_from_rpy,
    rotation_vectors,
    rotations,
    stacked_poses,
)
from ghost_deblur_ros.io.records import marker_record
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.poses.planar import planar_poses
from ghost_deblur_ros.poses.solver import UNIT_TAG
from ghost_deblur_ros.settings import load_settings
from ghost_deblur_ros.tools.synthesis.flight import LOOKING_DOWN, VGA, shaky_flight

SHAPE, FRAME_NS, CHI_SQUARE_95 = (480, 640), 33_000_000, 12.592


def estimator(**changes):
    return PoseEstimator(load_settings(None, {"tag_size": 0.2} | changes))


def facing(position, *rpy):
    return Pose(LOOKING_DOWN @ rotation_from_rpy(*rpy), np.array(position, float))


@pytest.mark.parametrize("model", LENSES)
def test_every_lens_gives_the_true_pose(model):
    camera, truth = camera_from_info(info(model), False), facing([0.6, -0.4, 1.1], 0.4, -0.3, 2.0)
    (target,) = estimator()([seen(camera, truth, UNIT_TAG * 0.2)], camera, SHAPE, 0).targets
    assert np.abs(target.estimate.pose.minus(truth)).max() < 1e-3


@pytest.mark.parametrize("yaw", [0, 0.3, -0.3, np.pi / 2, np.pi])
def test_a_tag_square_on_has_x_right_y_up_and_z_towards_the_viewer(yaw):
    truth = facing([0, 0, 1], 0, 0, yaw)
    pose = estimator()([seen(VGA, truth, UNIT_TAG * 0.2)], VGA, SHAPE, 0).targets[0].estimate.pose
    assert np.abs(pose.minus(truth)).max() < 1e-3 and pose.rotation[2, 2] == pytest.approx(-1, abs=1e-3)
    assert (np.linalg.eigvalsh(pose.covariance) > 0).all() and pose.covariance.max() < 0.1


def test_both_planar_solutions_are_opencvs():
    rng = np.random.default_rng(0)
    truths = [facing([*rng.uniform(-0.6, 0.6, 2), 2], *rng.uniform(-0.9, 0.9, 3)) for _ in range(20)]
    points = np.array([truth.apply(UNIT_TAG * 0.2) for truth in truths])
    rays = points[..., :2] / points[..., 2:]
    ours = planar_poses(rays, np.full(20, 0.2))
    for number, (truth, quad) in enumerate(zip(truths, rays, strict=True)):
        both = ours[2 * number : 2 * number + 2]
        assert np.abs(both.minus(stacked_poses([truth] * 2))).max(1).min() < 1e-3
        for vector in cv2.solvePnPGeneric(UNIT_TAG * 0.2, quad, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)[1]:
            assert np.abs(both.rotation - cv2.Rodrigues(vector)[0]).max((1, 2)).min() < 1e-3


def test_a_tags_pose_does_not_depend_on_the_others_in_view():
    rng = np.random.default_rng(0)
    truths = [facing([*rng.uniform(-0.6, 0.6, 2), rng.uniform(2, 6)], *rng.uniform(-0.6, 0.6, 3)) for _ in range(12)]
    markers = [seen(VGA, truth, UNIT_TAG * 0.2, number, 0.2, rng) for number, truth in enumerate(truths)]
    for marker, together in zip(markers, estimator()(markers, VGA, SHAPE, 0).targets, strict=True):
        (alone,) = estimator()([marker], VGA, SHAPE, 0).targets
        assert np.abs(alone.estimate.pose.minus(together.estimate.pose)).max() < 1e-9


@pytest.mark.parametrize("focal_length", [1e-9, 1e12, 1e300])
def test_an_absurd_calibration_gives_no_pose_that_is_not_a_number(focal_length):
    markers = [seen(VGA, facing([0, 0, 1], 0.3, 0, 0), UNIT_TAG * 0.2)]
    camera = Camera(640, 480, np.array([[focal_length, 0, 0], [0, focal_length, 0], [0, 0, 1]]))
    record = marker_record(markers, estimator()(markers, camera, SHAPE, 0))
    assert json.dumps(record, allow_nan=False)


def test_rotations_survive_the_way_back_up_to_half_a_turn():
    vectors = np.random.default_rng(0).normal(size=(200, 3))
    vectors *= (np.linspace(0, np.pi - 1e-6, 200) / np.linalg.norm(vectors, axis=1))[:, None]
    np.testing.assert_allclose(rotation_vectors(rotations(vectors)), vectors, atol=1e-8)


def test_geometry_is_never_guessed():
    markers = [seen(VGA, facing([0, 0, 1], 0, 0, 0), UNIT_TAG * 0.2)]
    cases = {
        "camera.calibration": estimator()(markers, None, SHAPE, 0),
        "tag_size": estimator(tag_size=0)(markers, VGA, SHAPE, 0),
        "calibration is for 640x480": estimator()(markers, VGA, (720, 1280), 0),
    }
    for cure, poses in cases.items():
        assert poses.targets == [] and cure in poses.missing


def test_ids_have_their_own_sizes_and_names():
    markers = [seen(VGA, facing([0, 0, 2], 0.5, 0, 0), UNIT_TAG * size, n) for n, size in ((1, 0.2), (9, 0.5))]
    own = {"markers.ids": [9], "markers.sizes": [0.5], "markers.frames": ["dock"]}
    targets = estimator(**own)(markers, VGA, SHAPE, 0).targets
    assert {each.name: round(each.estimate.pose.position[2], 3) for each in targets} == {"tag36h11:1": 2, "dock": 2}


def test_a_distant_tag_does_not_flip_and_its_ambiguity_is_exposed():
    rng, estimate, flips, flips_without_memory, ambiguities = np.random.default_rng(0), estimator(), 0, 0, []
    for number, depth in enumerate(np.linspace(1, 7, 150)):
        truth = facing([0, 0, depth], 0.35, 0, 0)
        markers = [seen(VGA, truth, UNIT_TAG * 0.2, noise=0.1, rng=rng)]
        flips += degrees_between(estimate(markers, VGA, SHAPE, number * FRAME_NS).targets[0].estimate.pose, truth) > 20
        alone = estimator()(markers, VGA, SHAPE, 0).targets[0].estimate
        flips_without_memory += degrees_between(alone.pose, truth) > 20
        ambiguities.append(alone.ambiguity)
    assert flips == 0 and flips_without_memory > 5 and ambiguities[0] < 0.01 and max(ambiguities) > 0.3


@pytest.mark.parametrize("shake", [0.0, 1.0])
def test_the_covariance_holds_the_errors_of_a_flight(shake):
    flight, pipeline, inside = shaky_flight(11, shake, colour=False), Pipeline(tag_size=0.16), []
    for frame, camera in flight.frames(30, rate=10):
        for target in pipeline(frame.image, VGA, frame.stamp_ns).poses.targets:
            pose = target.estimate.pose
            error = pose.minus(camera.inverse() @ flight.tags["tag36h11", target.marker.id].pose)
            inside.append(error @ np.linalg.solve(pose.covariance, error) < CHI_SQUARE_95)
    assert len(inside) > 200 and np.mean(inside) >= 0.9


def test_angles_of_real_photos(real_data):
    folder = real_data / "markers" / "known_poses"
    known = yaml.safe_load((folder / "test_info.yaml").read_text())["rotation_test"]
    camera = Camera(known["width"], known["height"], np.reshape(known["K"], (3, 3)))
    for name in known["files"]:
        (target,) = Pipeline(tag_size=known["tag_size"])(cv2.imread(str(folder / name)), camera).poses.targets
        normal = target.estimate.pose.rotation[:, 2]
        assert np.degrees(np.arctan2(normal[0], -normal[2])) == pytest.approx(int(name[20:-4]), abs=5)


def test_covariance_is_carried_through_a_mount_and_an_inverse():
    rng = np.random.default_rng(0)
    spread = rng.normal(0, 1e-3, (6, 6))
    pose = Pose(rotation_from_rpy(0.3, 1, -2), np.array([1.0, -2, 3]), spread @ spread.T)
    mount = Pose(rotation_from_rpy(2, 0.5, 1), np.array([0.5, 0.2, -0.3]))

    def chain(inner):
        return (mount @ inner).inverse() @ mount

    steps = [Pose(rotations(step[3:]) @ pose.rotation, pose.position + step[:3]) for step in spread.T]
    moved = np.array([chain(step).minus(chain(pose)) for step in steps])
    np.testing.assert_allclose(chain(pose).covariance, moved.T @ moved, atol=1e-6)
    np.testing.assert_allclose(rotation_from_quaternion(pose.quaternion), pose.rotation, atol=1e-9)
