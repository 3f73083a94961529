import json

import numpy as np
import pytest
from helpers import run

from ghost_deblur_ros import InputError
from ghost_deblur_ros.poses.map_reading import read_tag_map
from ghost_deblur_ros.settings import Settings

GRID = "{target_type: aprilgrid, tagCols: 3, tagRows: 2, tagSize: 0.1, tagSpacing: 0.3}"
ROS1 = """
standalone_tags: [{id: 3, size: 0.16}, {id: 4, size: 0.08, name: dock}]
tag_bundles:
  - name: pad
    layout: [{id: 4, size: 0.08, x: 0.2, qw: 2, qz: 2}, {id: 5, size: 0.5}]
  - layout: [{id: 5, size: 0.5, z: 1}]
"""


def read(folder, text, **settings):
    (folder / "map.yaml").write_text(text)
    return read_tag_map(folder / "map.yaml", Settings(**settings))


def wpilib_field(**quaternion):
    pose = {"translation": {"x": 15, "y": 1e-05, "z": 1.5}, "rotation": {"quaternion": quaternion}}
    return json.dumps({"tags": [{"ID": 7, "pose": pose}], "field": {"length": 16, "width": 8}}, indent="\t")


def test_a_kalibr_grid_starts_at_the_bottom_left_corner_of_tag_0(tmp_path):
    world = read(tmp_path, GRID, family=("aprilgrid",)).world
    assert len(world) == 6 and world["aprilgrid", 0].corners[3] == pytest.approx([0, 0, 0])
    assert world["aprilgrid", 5].corners[1] == pytest.approx([0.36, 0.23, 0])


def test_a_wpilib_tag_faces_along_its_x_and_stands_upright(tmp_path):
    tag = read(tmp_path, wpilib_field(W=0, X=0, Y=0, Z=1), tag_size=0.2).world["tag36h11", 7]
    assert tag.pose.rotation[:, 2] == pytest.approx([-1, 0, 0])
    # A robot that looks along +x has +y on its left, so that is the tag's top left.
    assert tag.corners[0] == pytest.approx([15, 0.1, 1.6], abs=1e-4)


def test_ros_1s_tags_keep_their_sizes_names_and_bundles(tmp_path):
    tag_map = read(tmp_path, ROS1)
    assert tag_map.frames == {("tag36h11", 3): "tag_3", ("tag36h11", 4): "dock"} and not tag_map.world
    assert {key[1]: size for key, size in tag_map.sizes.items()} == {3: 0.16, 4: 0.08, 5: 0.5}
    assert list(tag_map.bundles) == ["pad", "bundle_1"]
    np.testing.assert_allclose(tag_map.bundles["pad"]["tag36h11", 4].corners[0], [0.16, -0.04, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GRID, "set family to aprilgrid"),
        ("{target_type: checkerboard}", "Kalibr checkerboard"),
        (wpilib_field(W=1, X=0, Y=0, Z=0), "set tag_size"),
        (ROS1.replace("id: 3, size: 0.16", "id: 3"), "'size' is missing"),
        (ROS1.replace("size: 0.5, z", "size: 0.4, z"), "id 5 has two sizes"),
        (ROS1.replace("x: 0.2", "x: far"), "position must be a number"),
        ("tag_bundles: [3]", "a wrong entry"),
        ("{image: map.pgm, occupied_thresh: 0.65}", "an occupancy grid"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"map\.yaml: .*{cause}"):
        read(tmp_path, text)


def test_a_survey_does_not_rewrite_another_programs_file(tmp_path, capsys):
    (tmp_path / "tags.yaml").write_text(ROS1)
    assert run("map", tmp_path / "walk.mp4", "--out", tmp_path / "tags.yaml") == 1
    assert "ROS 1" in capsys.readouterr().err and (tmp_path / "tags.yaml").read_text() == ROS1
