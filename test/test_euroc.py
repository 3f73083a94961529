import json

import numpy as np
import pytest
import yaml
from helpers import detected, run

from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.io.euroc import true_track
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.poses.map_writing import write_tag_map

CAMERA_IN_BODY = Pose(rotation_from_rpy(0.3, 1, 0), np.array([0.2, -0.1, 0.3]))


@pytest.fixture
def recording(tmp_path, clip):
    root = tmp_path / "flight" / "mav0"
    pictures = ["#timestamp [ns],filename"]
    poses = ["#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []"]
    for frame, camera in clip[:4]:
        write_picture(root / "cam0" / "data" / f"{frame.stamp_ns}.png", frame.image)
        pictures.append(f"{frame.stamp_ns},{frame.stamp_ns}.png")
        body = camera @ CAMERA_IN_BODY.inverse()
        poses.append(",".join(map(str, [frame.stamp_ns, *body.position, *np.roll(body.quaternion, 1)])))
    (root / "mocap0").mkdir()
    (root / "cam0" / "data.csv").write_text("\r\n".join(pictures) + "\r\n")
    (root / "mocap0" / "data.csv").write_text("\n".join(poses))
    mount = np.vstack([np.column_stack([CAMERA_IN_BODY.rotation, CAMERA_IN_BODY.position]), [0, 0, 0, 1]])
    sensor = {
        "T_BS": {"data": mount.ravel().tolist()},
        "resolution": [640, 480],
        "camera_model": "pinhole",
        "intrinsics": [520, 520, 319.5, 239.5],
        "distortion_model": "radial-tangential",
        "distortion_coefficients": [0, 0, 0, 0],
    }
    (root / "cam0" / "sensor.yaml").write_text("%YAML:1.0\n" + yaml.safe_dump(sensor))
    return root.parent


@pytest.mark.parametrize("part", ["", "mav0", "mav0/cam0", "mav0/cam0/data"])
def test_any_of_its_folders_brings_the_stamps_and_the_calibration(recording, clip, capsys, part):
    records = detected(capsys, recording / part, "--tag-size=0.16", "--no-deblur")
    assert [(each["stamp_ns"], each["file"]) for each in records] == [
        (f.stamp_ns, f"{f.stamp_ns}.png") for f, _ in clip[:4]
    ]
    assert "pose" in records[0]["markers"][0]


def test_the_truth_is_moved_from_the_body_to_the_camera(recording, clip):
    track = true_track(recording / "mav0" / "cam0", "mocap0", None, "cam0")
    np.testing.assert_allclose(track[:, 1:], [camera.position for _, camera in clip[:4]], atol=1e-9)


def test_evaluate_reads_its_motion_capture(recording, flight, tmp_path, capsys):
    write_tag_map(tmp_path / "tags.yaml", flight.tags)
    arguments = "evaluate", recording, f"--set=map.file={tmp_path / 'tags.yaml'}", "--out", tmp_path / "report"
    assert run(*arguments, "--truth=vicon0") == 1 and "it has them in: mocap0" in capsys.readouterr().err
    assert run(*arguments, "--truth=mocap0") == 0
    assert json.loads((tmp_path / "report" / "summary.json").read_text())["with"]["position_error_m"]["median"] < 0.01
