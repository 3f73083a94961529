"""Guards the README's headline figures, on a part of their pictures."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

SCORER = Path(__file__).parent.parent / "benchmarks" / "marker_score.py"
SCENES = ("duckietown", "desk_board", "charuco_screen", "waved_sheet", "wall_marker")


@pytest.fixture(scope="module")
def score(real_data, tmp_path_factory):
    return marker_score(real_data, tmp_path_factory.mktemp("markers"), SCENES)


def marker_score(real_data, folder, names, *options):
    listed = json.loads((real_data / "markers" / "scenes.json").read_text())
    scenes = [
        scene | {"path": str(real_data / "markers" / scene["path"]), "repeats": 1}
        for scene in listed
        if scene["name"] in names
    ]
    (folder / "scenes.json").write_text(json.dumps(scenes))
    detect = shlex.quote(sys.executable) + " -m ghost_deblur_ros detect {input} --family {family} --out {out}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder))
        output = subprocess.check_output([sys.executable, SCORER, folder, "--command", detect, *options])
    return json.loads(output.splitlines()[-1])


def test_blurred_photos_keep_their_markers(score):
    photos = score["photos"]
    assert photos["markers"] > 450 and photos["stock_found_pct"] < 45
    assert photos["found_pct"] > 95 and photos["median_corner_px"] < 0.7


def test_most_markers_are_read_under_heavy_blur(real_data, tmp_path):
    photos = marker_score(real_data, tmp_path, ["desk_board"], "--heavy")["photos"]
    assert photos["markers"] > 200 and photos["stock_found_pct"] < 1
    assert photos["found_pct"] > 80 and photos["median_corner_px"] < 1.2 and photos["false"] == 0


def test_dropouts_in_real_footage_are_recovered(score):
    assert score["footage"]["dropouts"] > 90 and score["footage"]["recovered_pct"] > 95


def test_no_id_is_wrong_where_the_stock_detectors_are(score):
    assert score["photos"]["false"] == score["footage"]["false"] == 0 < score["footage"]["stock_false"]


def test_poses_hold_against_motion_capture(real_data, tmp_path):
    whole = real_data / "sequences" / "aprilgrid"
    frames = tmp_path / "mav0" / "cam0" / "data"
    frames.mkdir(parents=True)
    for part in ("mav0/mocap0", "camchain.yaml", "aprilgrid.yaml"):
        (tmp_path / part).symlink_to(whole / part)
    for frame in sorted((whole / "mav0" / "cam0" / "data").iterdir())[100:160]:
        (frames / frame.name).symlink_to(frame)
    program = f"{sys.executable} -m ghost_deblur_ros"
    command = [sys.executable, SCORER.with_name("pose_score.py"), "mocap", tmp_path, "--program", program]
    score = json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-1])
    assert score["tags_per_frame"] > 27 and score["median_mm"] < 1.6 and score["inside_pct"] > 90
