"""Runs the commands and the Python that the manual shows, in one folder of small inputs with the manual's names.

`train` and `bench` take minutes, so their own tests run them, made small.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from helpers import background, run, write_footage, write_orchard
from launching import Launch
from manual import PAGES, ROOT, blocks, commands

from ghost_deblur_ros.cli.main import parser
from ghost_deblur_ros.core.files import WEIGHTS
from ghost_deblur_ros.core.onnx_runtime import open_session
from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.io.sources import open_source
from ghost_deblur_ros.poses.map_reading import read_tag_map
from ghost_deblur_ros.settings import Settings

CAMERA = """image_width: 640
image_height: 480
camera_matrix: {data: [520, 0, 319.5, 0, 520, 239.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {data: [0, 0, 0, 0, 0]}
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, clip, flight):
    folder, frames = tmp_path_factory.mktemp("manual"), [frame for frame, _ in clip[:3]]
    write_camera_bag(
        folder / "flight", "/camera/image_raw", frames, flight.camera, {f.stamp_ns: pose for f, pose in clip}
    )
    write_footage(folder / "flight.mp4", [frame.image for frame in frames], 5)
    write_footage(folder / "walk.mp4", [frame.image for frame, _ in flight.frames(6, rate=30)], 30)
    write_picture(folder / "blurred.jpg", clip[8][0].image)
    write_picture(folder / "leaves" / "1.jpg", background())
    shutil.copy(WEIGHTS / "swift.safetensors", folder / "mine.safetensors")
    (folder / "camera.yaml").write_text(CAMERA)
    (folder / "site.yaml").write_text(next(each for each in blocks("yaml") if "bundles:" in each))
    (folder / "robot.yaml").write_text("tag_size: 0.16")
    assert run("synth", write_orchard(folder / "orchard", 2), "--out", folder / "my_pairs") == 0
    return folder


@pytest.fixture
def workplace(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "here"))


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def check_detect(options, printed):
    records = lines_of(options.out)
    assert len(records) == 3 and all(record["markers"] for record in records)
    assert all(("counts" in record) == options.citrus for record in records)
    if options.annotated:
        with open_source(options.annotated) as source:
            assert len(list(source.shots)) == 3


def check_restore(options, printed):
    with open_source(options.output, "/camera/image_restored") as source:
        assert [shot.frame.image.shape for shot in source.shots] == [(480, 640, 3)] * 3


def check_evaluate(options, printed):
    summary = json.loads((options.out / "summary.json").read_text())
    assert summary["headline"] in printed and "Without deblurring" in (options.out / "report.html").read_text()
    assert summary["realtime"] == options.realtime
    assert all(model in summary["quality"]["rows"] for model in options.compare)


def check_export(options, printed):
    assert open_session(options.out).get_inputs()[0].shape == [1, 3, 736, 1280]


def check_compile(options, printed):
    (graph,) = Path(options.checkpoint).parent.glob("*.onnx")
    assert open_session(graph).get_inputs()[0].name == "pixels"


def check_leaf(options, printed):
    if options.filters:
        assert all(json.loads(line)["psnr"] > 10 for line in printed.splitlines()) and "niqe" in printed
    else:
        (record,) = lines_of(options.out)
        assert sum(record["scores"].values()) == pytest.approx(1, abs=0.01)


def check_tags(options, printed):
    promised = re.search(r"on (\d+)(?: x (\d+))? pages", printed)
    assert len(pypdfium2.PdfDocument(options.out)) == int(promised[1]) * int(promised[2] or 1) > 1


def check_map(options, printed):
    positions = np.array([tag.pose.position for tag in read_tag_map(options.out, Settings()).world.values()])
    assert len(positions) > 5 and np.abs(positions[:, 2]).max() < 0.1  # the flight's tags lie on one floor


def check_synth(options, printed):
    blurred, sharp = (sorted(path.name for path in options.out.glob(f"*/{kind}/*")) for kind in ("blur", "sharp"))
    assert blurred == sharp and len(sharp) == 2


def check_doctor(options, printed):
    assert "ok    onnxruntime" in printed and "FAULT " not in printed


@pytest.mark.parametrize("command", commands("ghost-deblur"))
def test_commands(workplace, capsys, command):
    arguments = [word for word in shlex.split(command)[1:] if word != "--download"]
    options = parser().parse_args(arguments)
    if options.command == "train":
        assert (ROOT / "config" / "training" / f"{options.settings}.yaml").is_file()
    elif options.command == "bench":
        assert (ROOT / options.baseline).is_file()
    else:
        assert run(*arguments) == 0
        globals()[f"check_{options.command}"](options, capsys.readouterr().out)


@pytest.mark.parametrize("command", commands("python "))
def test_scripts_take_the_options_shown(command):
    script, *words = shlex.split(command)[1:]
    source = (ROOT / script).read_text() if script.endswith(".py") else command
    assert [word for word in words if word.startswith("--") and word not in source] == []


@pytest.mark.parametrize("command", commands("ros2 launch"))
def test_launches(workplace, command):
    launch = Launch()
    nodes = launch.include(**dict(word.split(":=") for word in shlex.split(command)[4:]))
    assert {"pipeline_node", "core_node"} & nodes.keys() and launch.log == []


@pytest.mark.parametrize("block", [each for each in blocks("python") if "generate_launch_description" not in each])
def test_python(workplace, capsys, block):
    exec(block, {})
    assert re.search(r"tag36h11:\d+ \[", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
