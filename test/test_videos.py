import resource

import av
import cv2
import numpy as np
import pytest
from helpers import background, detected, frames_in, picture_of, run, square, write_footage

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.io.sources import open_source
from ghost_deblur_ros.io.video_writing import ENCODERS, write_video

ODD = cv2.GaussianBlur(background(0, 97, 131), (0, 0), 2)
UNEVEN = [0, 33, 66, 266, 300, 500, 533]  # ms


@pytest.mark.parametrize("suffix", ENCODERS)
def test_restoring_keeps_each_frames_time_and_an_odd_size(tmp_path, suffix):
    write_video(tmp_path / "in.mkv", [Frame(ODD, time * 10**6) for time in UNEVEN], 30)
    assert run("restore", tmp_path / "in.mkv", tmp_path / f"out{suffix}", "--set=deblur=false") == 0
    frames = frames_in(tmp_path / f"out{suffix}")
    assert [frame.stamp_ns / 10**6 for frame in frames] == pytest.approx(UNEVEN, abs=0.5)
    assert all(cv2.PSNR(frame.image, ODD) > 32 for frame in frames)


@pytest.mark.parametrize("suffix", ENCODERS)
def test_other_programs_see_a_steady_rate(tmp_path, suffix):
    write_footage(path := tmp_path / f"out{suffix}", [ODD[:96, :128]] * 9, 12)
    capture = cv2.VideoCapture(str(path))
    with open_source(path) as source:
        assert (source.rate, source.count) == (12, 9)
    assert (capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)) == (12, 9)


@pytest.mark.parametrize("suffix", ENCODERS)
def test_a_full_disk_is_an_error_and_keeps_the_earlier_output(tmp_path, suffix, capsys):
    noise = np.random.default_rng(0).integers(256, size=(20, 96, 128, 3), dtype=np.uint8)
    write_footage(tmp_path / "in.mkv", noise, 30)
    arguments = "restore", tmp_path / "in.mkv", (output := tmp_path / f"out{suffix}"), "--set=deblur=false"
    assert run(*arguments) == 0
    earlier = output.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (1000, len(earlier) - 10):  # in the first frame, and in the index at the end
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            status = run(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert status == 1 and "cannot be written" in capsys.readouterr().err and output.read_bytes() == earlier


def test_a_phones_rotation_is_applied(tmp_path):
    with av.open(str(tmp_path / "in.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, width=128, height=96)
        stream.set_display_rotation(90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(ODD[:96, :128].copy(), "bgr24")) + stream.encode())
    capture = cv2.VideoCapture(str(tmp_path / "in.mp4"))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    (frame,) = frames_in(tmp_path / "in.mp4")
    assert frame.image.shape == (128, 96, 3) and cv2.PSNR(frame.image, capture.read()[1]) > 40


def test_a_video_that_was_cut_short_says_so(tmp_path, capsys):
    write_footage(path := tmp_path / "in.mkv", [ODD] * 60, 10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert run("restore", path, tmp_path / "out", "--set=deblur=false") == 0 and "cut short" in capsys.readouterr().err


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_pictures_and_video_are_not_black(tmp_path, capsys, bits):
    picture = picture_of([("tag36h11", 3, square(160, 120, 80))])
    deep = (picture.astype(np.uint16) << (bits - 8)) + 1
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in" / "a.png"), deep)
    with av.open(str(tmp_path / "in.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 30, width=320, height=240, pix_fmt="gray16le")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(deep, "gray16le")) + stream.encode())
    for name, result in (("in", "a.png"), ("in.mkv", "000000.png")):
        assert detected(capsys, tmp_path / name)[0]["markers"][0]["id"] == 3
        assert run("restore", tmp_path / name, tmp_path / result[0], "--set=deblur=false") == 0
        assert np.array_equal(cv2.imread(str(tmp_path / result[0] / result), cv2.IMREAD_UNCHANGED), picture)
