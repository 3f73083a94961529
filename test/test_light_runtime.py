"""What runs on the robot needs only requirements.txt, NumPy, OpenCV and ONNX Runtime."""

import json
import subprocess
import sys

import pytest
from helpers import ONLY_THE_ROBOTS_LIBRARIES

from ghost_deblur_ros.io.bags.writing import write_camera_bag


@pytest.fixture
def on_the_robot(tmp_path, monkeypatch, flight):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    frames = [frame for frame, _ in flight.frames(6, rate=30)]
    write_camera_bag(tmp_path / "flight", "/camera/image_raw", frames, flight.camera)

    def run(line):
        program = f"{ONLY_THE_ROBOTS_LIBRARIES}\nfrom ghost_deblur_ros.cli.main import main\nsys.exit(main())"
        return subprocess.run([sys.executable, "-c", program, *line.split()], capture_output=True, text=True)

    yield run
    assert not (tmp_path / "cache").exists()


def test_detect(on_the_robot):
    result = on_the_robot("detect flight --tag-size 0.16 --citrus --set gate.method=always --annotated seen.mp4")
    record = json.loads(result.stdout.splitlines()[-1])
    assert record["restored"] and "pose" in record["markers"][0] and "counts" in record


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("restore flight sharper --always", "6 of 6 frames restored by swift"),
        ("restore flight sharper.mp4 --always --model agg", "6 of 6 frames restored by agg"),
        ("map flight --tag-size 0.16 --out tags.yaml", "tags from 6 views"),
        ("leaf flight", '"label"'),
        ("doctor", "scipy"),
    ],
)
def test_other_commands(on_the_robot, line, said):
    result = on_the_robot(line)
    assert result.returncode == 0 and said in result.stdout + result.stderr


def test_a_tool_names_its_install(on_the_robot):
    result = on_the_robot("evaluate flight --out report")
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "`pip install .`" in result.stderr
