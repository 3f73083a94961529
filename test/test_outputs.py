"""No command replaces a file that it reads, or a file of another kind."""

import re
import shutil

import pytest
from helpers import picture_of, run, square, write_footage, write_orchard
from reportlab.pdfgen.canvas import Canvas

from ghost_deblur_ros.core.files import WEIGHTS
from ghost_deblur_ros.io.pictures import write_picture

TEXTS = {
    "camera.yaml": "{image_width: 320, image_height: 240, camera_matrix: [300, 0, 160, 0, 300, 120, 0, 0, 1],"
    " distortion_coefficients: [0]}",
    "params.yaml": "tag_size: 0.1",
    "tags.yaml": "tags: [{id: 3, size: 0.1, position: [0, 0, 0]}]",
    "run/log.jsonl": '{"step": 500, "loss": 0.1}',
    "mine/summary.json": '{"flights": 3}',
}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_picture(tmp_path / "tag.png", picture := picture_of([("tag36h11", 3, square(160, 120, 80))]))
    write_footage(tmp_path / "flight.mp4", [picture] * 2, 30)
    write_orchard(tmp_path / "orchard", 1)
    for name, text in TEXTS.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for name in ("swift.safetensors", "gate.onnx", "citrus.onnx", "leaf.onnx"):
        shutil.copy(WEIGHTS / name, tmp_path / "run")
    Canvas("manual.pdf").save()
    (tmp_path / "link.png").symlink_to("orchard/images/0.png")
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "detect tag.png --calibration camera.yaml --out camera.yaml",
        "detect tag.png --params-file params.yaml --out params.yaml",
        "detect tag.png --set map.file=tags.yaml --out tags.yaml",
        "detect tag.png --out flight.mp4",
        "detect tag.png --out run/log.jsonl",
        "detect orchard --out orchard/labels/0.txt",
        "leaf tag.png --out run/swift.safetensors",
        "restore orchard orchard/images/0.png",
        "restore orchard link.png",
        "map flight.mp4 --calibration camera.yaml --tag-size 0.1 --out camera.yaml",
        "map flight.mp4 --calibration camera.yaml --tag-size 0.1 --out params.yaml",
        "map flight.mp4 --calibration camera.yaml --tag-size 0.1 --out tag.png",
        "evaluate tag.png --out mine",
        "train swift --set steps=1 --out run",
        "export swift --out run/gate.onnx",
        "export swift --out run/citrus.onnx",
        "export swift --out run/leaf.onnx",
        "tags 1 --tag-size 0.1 --out manual.pdf",
        "bench --out mine/summary.json",
    ],
)
def test_it_is_refused_and_nothing_changes(files, capsys, arguments):
    before = files()
    assert run(*arguments.split()) == 1 and files() == before
    assert re.search("choose another|no tag map to renew", capsys.readouterr().err)


@pytest.mark.parametrize(
    "arguments",
    [
        "detect tag.png --out out.json",
        "leaf tag.png --out out.jsonl",
        "restore tag.png out.png",
        "evaluate tag.png --out report",
        "export swift --out out.onnx",
        "tags 1 --tag-size 0.125 --family aruco_4x4_50 --out out.pdf",
        "bench --only rotation --size 480p --runs 1 --out out.json",
    ],
)
def test_a_command_replaces_its_own_output(files, arguments):
    assert run(*arguments.split()) == 0 and run(*arguments.split()) == 0
