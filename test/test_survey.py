import numpy as np
import pytest
from helpers import run, seen

from ghost_deblur_ros import InputError
from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.poses.map_reading import read_tag_map
from ghost_deblur_ros.poses.surveying.survey import survey
from ghost_deblur_ros.poses.surveying.views import Observation, Print
from ghost_deblur_ros.poses.tag_map import PlacedTag
from ghost_deblur_ros.settings import Settings, load_settings
from ghost_deblur_ros.tools.synthesis.flight import LOOKING_DOWN, VGA, shaky_flight

PITCH = 0.3
HAND_WRITTEN = """# the hall
tags:
  - {id: 500, size: 0.16, position: [9, 9, 9]}
bundles:
  pad:  # on the rover
    - {id: 010, size: 0.16, position: [0.70, 0, 0]}
"""


def walk(ids, reach, shuffled=False):
    """Along a row of tags with these ids, of which the camera sees those within reach."""
    rng = np.random.default_rng(0)
    views = []
    estimate = PoseEstimator(load_settings(None, {"tag_size": 0.16}))
    tags = [PlacedTag(0.16, Pose(position=np.array([PITCH * n, 0.15 * (n % 2), 0]))) for n in range(len(ids))]
    for x in np.arange(0, PITCH * len(ids), 0.04):
        camera = Pose(rotation_from_rpy(0.2, 0.1, 0) @ LOOKING_DOWN, np.array([x, -0.1, 1.2])).inverse()
        near = [(tag, each) for tag, each in zip(tags, ids, strict=True) if abs(tag.pose.position[0] - x) < reach]
        targets = estimate(
            [seen(VGA, camera, tag.corners, each, 0.1, rng) for tag, each in near], VGA, (480, 640), 0
        ).targets
        views.append(
            {
                Print(("tag36h11", t.marker.id)): Observation(t.sighting, 0.16, t.estimate.pose)
                for t in targets
                if t.unique
            }
        )
    return [views[index] for index in rng.permutation(len(views))] if shuffled else views


@pytest.mark.parametrize(("reach", "shuffled"), [(0.5, False), (0.5, True), (0.28, False)])
@pytest.mark.parametrize(
    ("ids", "repeated"),
    [
        ([0, 1, 2, 3, 4, 5, 6, 7, 2, 9, 10], [2]),
        ([0, 1, 2, 3, 4, 5, 6, 7, 8, 0], [0]),
        ([0, 1, 2, 3, 4, 5, 6, 1, 8, 9, 10, 4, 12], [1, 4]),
        ([0, 1, 2, 3, 4, 5], []),
    ],
)
def test_an_id_at_two_places_is_left_out_and_moves_no_other(ids, repeated, reach, shuffled):
    result = survey(walk(ids, reach, shuffled), 480)
    assert [key[1] for key in result.repeated] == repeated
    assert {key[1] for key in result.world} == set(ids) - set(repeated)
    origin = min(result.world)[1]
    for (_, marker_id), tag in result.world.items():
        assert tag.pose.position[0] == pytest.approx(PITCH * (marker_id - origin), abs=0.02)


def test_where_the_copies_cannot_be_told_apart_there_is_no_map():
    with pytest.raises(InputError, match=r"no one map fits .* printed twice"):
        survey(walk([0, 1, 2, 3, 4, 5, 6, 1, 2, 9], 0.28, shuffled=True), 480)


def test_a_new_survey_keeps_the_bundles_as_they_were_written(tmp_path, capsys):
    frames = shaky_flight(2, shake=0, colour=False).frames(6, rate=8)
    write_camera_bag(tmp_path / "bag", "/eye/image", (frame for frame, _ in frames), VGA)
    (path := tmp_path / "tags.yaml").write_text(HAND_WRITTEN)
    assert run("map", tmp_path / "bag", "--tag-size=0.16", f"--set=map.file={path}", "--out", path) == 0
    tag_map = read_tag_map(path, Settings())
    assert len(tag_map.world) > 5 and list(tag_map.bundles["pad"]) == [("tag36h11", 10)]
    assert path.read_text().startswith("# the hall") and path.read_text().endswith(HAND_WRITTEN.partition("]}\n")[2])
    assert "only the earlier map had them: tag36h11:500" in capsys.readouterr().err
