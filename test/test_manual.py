"""Runs the commands and the Python that the manual shows, in one folder of small inputs with the manual's names."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import background, run, write_footage, write_orchard

from ghost_deblur_ros.cli.main import parser
from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.ros.launch_plan import plan

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CAMERA = """image_width: 640
image_height: 480
camera_matrix: {data: [520, 0, 319.5, 0, 520, 239.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {data: [0, 0, 0, 0, 0]}
"""
TAKES_MINUTES = ("train", "bench", "demo")  # their own tests run them, made small


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def commands(program):
    lines = (line for block in blocks("sh") for line in block.replace("\\\n", " ").splitlines())
    return list(dict.fromkeys(line.partition(" #")[0].strip() for line in lines if line.startswith(program)))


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
    (folder / "camera.yaml").write_text(CAMERA)
    (folder / "robot.yaml").write_text("tag_size: 0.16")
    assert run("synth", write_orchard(folder / "orchard", 2), "--out", folder / "my_pairs") == 0
    return folder


@pytest.fixture
def workplace(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "here"))


@pytest.mark.parametrize("command", commands("ghost-deblur"))
def test_commands(workplace, command):
    arguments = shlex.split(command)[1:]
    if arguments[0] in TAKES_MINUTES:
        options = parser().parse_args(arguments)
        assert arguments[0] != "train" or (ROOT / "config" / "training" / f"{options.settings}.yaml").is_file()
    else:
        assert run(*(each for each in arguments if each != "--download")) == 0


@pytest.mark.parametrize("command", commands("ros2 launch"))
def test_launches(workplace, command):
    assert plan(dict(word.split(":=") for word in shlex.split(command)[4:]))


def test_python(workplace, capsys):
    for block in blocks("python"):
        exec(block, {})
    assert "tag36h11:" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
