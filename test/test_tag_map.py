import numpy as np
import pytest
import yaml
from helpers import degrees_between, seen

from ghost_deblur_ros import InputError, Pipeline
from ghost_deblur_ros.cli.main import main
from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.poses.map_reading import read_tag_map
from ghost_deblur_ros.poses.map_writing import write_tag_map
from ghost_deblur_ros.poses.tag_map import PlacedTag
from ghost_deblur_ros.settings import Settings, load_settings
from ghost_deblur_ros.tools.synthesis.flight import LOOKING_DOWN, VGA, Flight, shaky_flight

FAMILIES = ("tag36h11",)
# Format version 1, as users have stored it.
STORED = """format_version: 1
tags:
  - {id: 3, family: tag36h11, size: 0.2, position: [1, 2, 0.5], orientation: [0, 0, 0.7071, 0.7071]}
  - {id: 4, size: 0.2, position: [1, 2, 0.5], rpy_degrees: [0, 0, 90]}
bundles:
  pad:
    - {id: 0, size: 0.8, position: [0.7, 0, 0]}
    - {id: 1, size: 0.08, position: [0, 0, 0]}
"""


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "tags.yaml").write_text(STORED)
    return tmp_path / "tags.yaml"


def test_a_stored_map_opens_whole(stored):
    tag_map = read_tag_map(stored, Settings(family=FAMILIES))
    assert {key[1]: size for key, size in tag_map.sizes.items()} == {3: 0.2, 4: 0.2, 0: 0.8, 1: 0.08}
    for tag in tag_map.world.values():
        assert tag.corners[0] == pytest.approx([0.9, 1.9, 0.5])


def test_other_yaml_readers_see_numbers(tmp_path):
    write_tag_map(tmp_path / "tags.yaml", {("tag36h11", 1): PlacedTag(0.1, Pose(position=np.array([1e-5, 0, -2])))})
    assert yaml.safe_load((tmp_path / "tags.yaml").read_text())["tags"][0]["position"] == [1e-5, 0, -2]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("id: 4", "id: 3", "entry 2 of tags: tag36h11 id 3 is listed twice"),
        ("id: 4", "id: 600", "has no id 600"),
        ("size: 0.8, ", "", "entry 1 of bundles.pad: size is missing"),
        ("[0.7, 0, 0]", "[0.7, 0]", "position needs 3 numbers"),
        ("rpy_degrees", "rpy_degree", "did you mean 'rpy_degrees'"),
        ("0.7071, 0.7071", "1, 1", "length 1"),
        ("family: tag36h11", "family: tag25h9", "family must be one that is detected"),
        ("bundles", "bundle", "did you mean 'bundles'"),
        ("version: 1", "version: 2", "format_version is 2"),
    ],
)
def test_mistakes_name_their_entry(stored, old, new, cause):
    stored.write_text(STORED.replace(old, new))
    with pytest.raises(InputError, match=f"tags.yaml: .*{cause}"):
        read_tag_map(stored, Settings(family=FAMILIES))


@pytest.mark.parametrize(("moved", "count", "has_pose"), [(0, 8, True), (1, 8, True), (2, 8, True), (1, 2, False)])
def test_tags_that_have_been_moved_are_left_out(tmp_path, flight, moved, count, has_pose):
    write_tag_map(tmp_path / "tags.yaml", flight.tags)
    rng, truth = np.random.default_rng(0), flight.path(1.0)
    in_view = list(flight.in_view(truth))[:count]
    markers = [
        seen(VGA, truth.inverse(), flight.tags[key].corners + np.array([0.2 * (n < moved), 0, 0]), key[1], 0.1, rng)
        for n, key in enumerate(in_view)
    ]
    world = PoseEstimator(load_settings(None, {"map.file": str(tmp_path / "tags.yaml")}))(
        markers, VGA, (480, 640), 0
    ).world
    assert (world is not None) == has_pose
    assert world is None or np.linalg.norm(world.pose.inverse().position - truth.position) < 0.01


def test_a_shaky_flight_keeps_its_pose_where_the_stock_detector_loses_it(tmp_path):
    flight, errors = shaky_flight(5, colour=False), {True: [], False: []}
    write_tag_map(tmp_path / "tags.yaml", flight.tags)
    pipelines = {deblur: Pipeline(deblur=deblur, map={"file": str(tmp_path / "tags.yaml")}) for deblur in errors}
    for frame, truth in flight.frames(40, rate=9):
        for deblur, pipeline in pipelines.items():
            if world := pipeline(frame.image, VGA, frame.stamp_ns).poses.world:
                errors[deblur].append(np.linalg.norm(world.pose.inverse().position - truth.position))
    assert len(errors[False]) <= 20 and len(errors[True]) >= 38 and np.median(errors[True]) <= np.median(errors[False])


def test_a_landing_target_does_not_jump_when_the_large_tag_leaves_the_view(stored):
    def descent(time):
        height = 10 * 0.02 ** (time / 6)
        return Pose(rotation_from_rpy(0.05, -0.04, 0.3) @ LOOKING_DOWN, np.array([0.02, -0.03, 1]) * height)

    flight = Flight(
        read_tag_map(stored, Settings(family=FAMILIES)).bundles["pad"], descent, exposure=0.004, colour=False
    )
    pipeline, errors, views = Pipeline(map={"file": str(stored), "landing_target": "pad"}), [], []
    for frame, camera in flight.frames(61, rate=10):
        result = pipeline(frame.image, VGA, frame.stamp_ns)
        (pad,) = (target for target in result.poses.targets if target.name == "pad")
        errors.append((pad.estimate.pose.position - camera.inverse().position) / camera.position[2])
        views.append([marker.id for marker in result.markers])
    assert views[0] == [0] and [0, 1] in views and views[-1] == [1]
    assert np.abs(errors).max() < 0.015 and np.abs(np.diff(errors, axis=0)).max() < 0.015  # shares of the height


def test_the_map_command_surveys_a_flight(tmp_path):
    flight = shaky_flight(2, shake=0.4, colour=False)
    write_camera_bag(tmp_path / "bag", "/eye/image", (frame for frame, _ in flight.frames(24, rate=2)), VGA)
    arguments = [
        "map",
        str(tmp_path / "bag"),
        "--tag-size",
        "0.16",
        "--origin",
        "10",
        "--out",
        str(tmp_path / "m.yaml"),
    ]
    assert main(arguments) == 0
    world, origin = read_tag_map(tmp_path / "m.yaml", Settings(family=FAMILIES)).world, flight.tags["tag36h11", 10].pose
    assert len(world) >= 18
    for key, tag in world.items():
        truth = origin.inverse() @ flight.tags[key].pose
        assert np.linalg.norm(tag.pose.position - truth.position) < 0.025 and degrees_between(tag.pose, truth) < 2
