import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pypdfium2
import pytest
from helpers import background, detected, frames_in, messages_of, picture_of, run, square
from PIL import Image

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.geometry import side_of
from ghost_deblur_ros.io.bags.writing import write_camera_bag
from ghost_deblur_ros.io.overlay import AXIS_COLOURS, FOUND_RAW, RECOVERED
from ghost_deblur_ros.io.sources import open_source
from ghost_deblur_ros.tools.synthesis.flight import VGA


def found(records):
    return [[marker["id"] for marker in record["markers"]] for record in records]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mes vidéos"
    folder.mkdir()
    for name, marker_id, blur in (("10.PNG", 10, 14), ("2.jpg", 2, 0)):
        image = picture_of([("tag36h11", marker_id, square(160, 120, 50))], blur, (480, 640))
        (folder / name).write_bytes(cv2.imencode(name[-4:].lower(), image)[1].tobytes())
    (folder / "notes.txt").touch()
    (folder / "._2.jpg").touch()
    return folder


@pytest.fixture
def bag(tmp_path, clip):
    write_camera_bag(tmp_path / "bag", "/eye/image_raw", [clip[0][0], clip[8][0]], VGA)
    return tmp_path / "bag"


def test_detect_reads_a_folder_in_natural_order(folder, capsys):
    records = detected(capsys, folder, "--citrus")
    assert found(records) == [[2], [10]]
    assert [(r["frame"], r["restored"], r["objects"]) for r in records] == [(0, False, []), (1, True, [])]
    plain = detected(capsys, folder, "--no-deblur")
    assert found(plain) == [[2], []] and not plain[1]["restored"]


def test_a_bad_picture_keeps_its_line_and_the_rest_go_on(folder, capsys):
    (folder / "5.png").write_text("junk")
    records = detected(capsys, folder)
    assert found(records) == [[2], [], [10]] and "5.png" in records[1]["error"]


def test_pictures_of_other_formats_are_named_once(folder, capsys):
    for name in ("3.heic", "4.CR2"):
        (folder / name).touch()
    assert run("detect", folder) == 0
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "skipped" in line)
    assert line.endswith(": 3.heic, 4.CR2")


def test_a_bag_brings_its_calibration(bag, flight, clip, capsys):
    records = detected(capsys, bag, "--tag-size", "0.16")
    marker = records[0]["markers"][0]
    truth = clip[0][1].inverse() @ flight.tags["tag36h11", marker["id"]].pose
    assert records[1]["stamp_ns"] == clip[8][0].stamp_ns
    assert marker["pose"]["position"] == pytest.approx(truth.position, abs=0.03)


def test_restore_leaves_sharp_files_as_they_are(folder, tmp_path):
    assert run("restore", folder, tmp_path / "out") == 0
    assert (tmp_path / "out" / "2.jpg").read_bytes() == (folder / "2.jpg").read_bytes()
    assert Pipeline(deblur=False)(cv2.imread(str(tmp_path / "out" / "10.PNG"))).markers[0].id == 10


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_restored_photo_keeps_its_exif_and_stays_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned by a quarter
    exif.get_ifd(0x8825)[6] = 120.5  # GPS altitude
    Image.fromarray(background()).save(original := tmp_path / f"in{suffix}", exif=exif)
    assert run("restore", original, tmp_path / "out.jpg", "--set=deblur=false") == 0
    assert cv2.PSNR(cv2.imread(str(tmp_path / "out.jpg")), cv2.imread(str(original))) > 25
    with Image.open(tmp_path / "out.jpg") as restored:
        assert restored.getexif().get_ifd(0x8825)[6] == 120.5


def test_a_restored_bag_keeps_every_message(bag, tmp_path, clip):
    assert run("restore", bag, tmp_path / "out") == 0
    assert [each for each in messages_of(tmp_path / "out") if each[0] != "/eye/image_restored"] == messages_of(bag)
    with open_source(tmp_path / "out", "/eye/image_restored") as source:
        sharp, blurred = (shot.frame for shot in source.shots)
    assert np.array_equal(sharp.image, clip[0][0].image) and not np.array_equal(blurred.image, clip[8][0].image)
    assert blurred.header == clip[8][0].header and list((tmp_path / "out").glob("*.mcap"))


def test_real_ros_1_bags(real_data, tmp_path, capsys):
    path = real_data / "bags" / "fiducials_aruco_marker.bag"
    assert found(detected(capsys, path, "--family", "aruco_5x5_1000"))[0]
    assert run("restore", path, tmp_path / "out.bag") == 0
    assert set(messages_of(path)) < set(messages_of(tmp_path / "out.bag"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("detect absent.mp4", "does not exist"),
        ("detect junk.mp4", "not a bag, a video or an image"),
        ("detect junk.png", "junk.png: the data is not an image"),
        ("detect junk.mcap", "cannot be read as a bag"),
        ("detect bag --topic /nose", "one of: /eye/image_raw"),
        ("detect bag --family tag36h12", "did you mean 'tag36h11'"),
        ("detect bag --model junk.png", "not a safetensors file"),
        ("detect bag --set gate.treshold=3", "did you mean 'gate.threshold'"),
        ("detect junk.png --out junk.png", "part of the input"),
        ("restore bag bag", "part of the input"),
        ("restore bag out.png", "has 2 frames"),
        ("restore junk.png out.png", "not an image"),
        ("map bag --out out.yaml", "set tag_size"),
        ("tags 5-1 --tag-size 0.1 --out out.pdf", "IDS must look like"),
        ("tags 600 --tag-size 0.1 --out out.pdf", "ids 0 to 586"),
        ("tags 1 --tag-size 0.5 --out out.pdf", "larger --paper"),
        ("evaluate junk.png --out out", "not an image"),
        ("evaluate bag --out junk.png", "must name a folder"),
        ("evaluate bag --out bag", "part of the input"),
        ("evaluate bag --truth /odom --out out", "no poses on /odom"),
        ("evaluate bag --compare ghost --out out", "needs pairs"),
        ("synth bag --out out --method boxes", "needs labels"),
        ("synth bag --out out --method average", "too few frames"),
        ("synth bag --out out --intensity 2", "within 0-1"),
        ("synth junk.png --out bag", "already exists"),
        ("export ghost --size big --out out.onnx", "1280x720"),
        ("leaf bag --model junk.png", "not a usable ONNX file"),
        ("train swfit --out out", "did you mean 'swift'"),
        ("train leaf --out out", "--data"),
        ("train swift --photos absent --out out", "absent is not a folder"),
    ],
)
def test_errors_are_one_line_and_leave_nothing_behind(bag, tmp_path, monkeypatch, capfd, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name in ("junk.mp4", "junk.png", "junk.mcap"):
        (tmp_path / name).write_text("junk")
    before = sorted(tmp_path.rglob("*"))
    assert run(*arguments.split()) == 1
    assert cause in capfd.readouterr().err.splitlines()[-1] and sorted(tmp_path.rglob("*")) == before


def test_an_interrupted_run_keeps_the_earlier_output(folder, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    assert run("detect", folder, "--out", tmp_path / "out.jsonl") == 0
    earlier = (tmp_path / "out.jsonl").read_text()
    monkeypatch.setattr(Pipeline, "process", interrupt)
    assert run("detect", folder, "--out", tmp_path / "out.jsonl") == 130
    assert (tmp_path / "out.jsonl").read_text() == earlier and not list(tmp_path.glob(".partial*"))


@pytest.mark.parametrize("name", ["tag36h11", "tagStandard41h12", "aruco_4x4_50"])
def test_printed_tags_have_their_true_size(tmp_path, name):
    assert run("tags", "3-6,9", "--family", name, "--tag-size", "0.05", "--out", tmp_path / "tags.pdf") == 0
    pages = [
        page.render(scale=4 * 25.4 / 72, grayscale=True).to_numpy()
        for page in pypdfium2.PdfDocument(tmp_path / "tags.pdf")
    ]
    markers = [marker for page in pages for marker in Pipeline(family=name, deblur=False)(page).markers]
    assert [marker.id for marker in markers] == [3, 4, 5, 6, 9]
    assert [side_of(marker.corners) for marker in markers] == pytest.approx([200] * 5, abs=0.8)


def test_doctor_finds_a_broken_profile(tmp_path, monkeypatch, capsys):
    assert run("doctor") == 0 and "onnxruntime" in capsys.readouterr().out
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(tmp_path / "absent.xml"))
    assert run("doctor") == 1 and "absent.xml cannot be read" in capsys.readouterr().out


def test_the_demo_says_so_when_it_runs_without_ros(tmp_path):
    program = "import sys; sys.modules['rclpy'] = None; from ghost_deblur_ros.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "demo", "--frames", "4", "--out", tmp_path]
    output = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ).stdout
    assert "without ROS" in output and "with deblurring" in output
    assert len(frames_in(tmp_path / "before_after.mp4")) == 4
    assert json.loads((tmp_path / "summary.json").read_text())["with"]["position_error_m"]["rms"] < 0.01


def test_bench_gives_each_figure_with_the_machine(tmp_path, capsys):
    (tmp_path / "slow.py").write_text("def reference(device):\n    return lambda image: image.astype(float)")
    parts = ["--only=engines", "--only=rotation", "--baseline", tmp_path / "slow.py"]
    assert run("bench", *parts, "--size=480p", "--runs=1", "--out", tmp_path / "bench.json") == 0
    result = json.loads((tmp_path / "bench.json").read_text())
    figures = {each["name"]: each["value"] for each in result["figures"]}
    assert min(figures.values()) > 0 and {"ghost, faster than the baseline", "grid_sample on the CPU"} < set(figures)
    assert result["machine"] in capsys.readouterr().out


def drawn_pixels(image, colour):
    return np.argwhere(np.abs(image.astype(int) - colour).max(2) < 30)[:, ::-1]


def test_annotated_pictures_show_where_each_marker_came_from(folder, tmp_path, capsys):
    assert found(detected(capsys, folder, "--annotated", tmp_path / "seen")) == [[2], [10]]
    for name, colour, other in (("2.jpg", FOUND_RAW, RECOVERED), ("10.PNG", RECOVERED, FOUND_RAW)):
        image = cv2.imread(str(tmp_path / "seen" / name))
        assert image.shape == (480, 640, 3)
        assert np.median(drawn_pixels(image, colour), 0) == pytest.approx((160, 120), abs=12)
        assert len(drawn_pixels(image, other)) < 20


def test_an_annotated_video_has_every_frame_with_axes(bag, tmp_path, capsys):
    assert len(detected(capsys, bag, "--tag-size", "0.16", "--annotated", tmp_path / "seen.mkv")) == 2
    with open_source(tmp_path / "seen.mkv") as source:
        images = [shot.frame.image for shot in source.shots]
    assert len(images) == 2
    assert all(len(drawn_pixels(image, colour)) > 30 for image in images for colour in AXIS_COLOURS[:2])


def test_annotating_replaces_nothing_that_it_should_keep(folder, tmp_path):
    before = (folder / "2.jpg").read_bytes()
    assert run("detect", folder / "2.jpg", "--annotated", folder / "2.jpg") == 1
    assert run("detect", folder, "--annotated", folder) == 1
    assert run("detect", folder, "--annotated", tmp_path / "seen", "--out", tmp_path / "seen" / "a.jsonl") == 1
    assert (folder / "2.jpg").read_bytes() == before and not (tmp_path / "seen").exists()
