import csv

import cv2
import numpy as np
import pytest
from helpers import background, run, write_footage, write_orchard

from ghost_deblur_ros.io.labels import read_labels, to_boxes
from ghost_deblur_ros.io.pairs import find_pairs, read_pair
from ghost_deblur_ros.tools.synthesis import motion


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.parametrize("method", ["trajectory", "average", "jitter", "boxes", "rain"])
def test_pairs_are_seeded_split_by_group_and_keep_their_labels(tmp_path, method):
    orchard = write_orchard(tmp_path / "orchard", 20, 64)
    (orchard / "index.csv").write_text("file,group\n" + "".join(f"images/{n}.png,{n // 2}\n" for n in range(20)))
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert run("synth", orchard, "--out", tmp_path / name, "--method", method, "--seed", seed, "--length=8") == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    groups = [
        {int(blurred.stem) // 2 for blurred, _ in find_pairs(tmp_path / "a" / split)}
        for split in ("train", "val", "test")
    ]
    assert list(map(len, groups)) == [8, 1, 1] and len(set.union(*groups)) == 10
    blurred_path, sharp_path = find_pairs(tmp_path / "a")[0]
    (blurred, sharp), original = read_pair(blurred_path, sharp_path), orchard / "images" / sharp_path.name
    assert np.array_equal(sharp, cv2.imread(str(original))) and not np.array_equal(blurred, sharp)
    assert np.array_equal(read_labels(sharp_path, 1), read_labels(original, 1))


def test_video_frames_are_averaged_in_linear_light(tmp_path):
    write_footage(tmp_path / "in.mkv", [np.full((32, 32), 255 * (n % 3 == 1), np.uint8) for n in range(31)], 240)
    assert run("synth", tmp_path / "in.mkv", "--out", tmp_path / "out", "--method=average", "--frames=3") == 0
    rows = list(csv.DictReader((tmp_path / "out" / "pairs.csv").read_text().splitlines()))
    assert [row["split"] for row in rows] == ["train"] * 8 + ["val", "test"]
    blurred, sharp = read_pair(*find_pairs(tmp_path / "out")[0])
    assert (blurred == round(255 * (1 / 3) ** (1 / 2.2))).all() and (sharp == 255).all()


def test_trajectories_curl_with_intensity_and_move_no_label():
    rng = np.random.default_rng(0)
    reach = [np.mean([abs(motion.trajectory(40, intensity, rng)[-1]) for _ in range(100)]) for intensity in (0, 0.5, 1)]
    assert reach[0] == pytest.approx(40) and reach[0] > reach[1] > reach[2]
    kernel = motion.point_spread(motion.trajectory(40, 1, rng))
    taps = np.arange(len(kernel)) - len(kernel) // 2
    assert (kernel.sum(), kernel.sum(0) @ taps, kernel.sum(1) @ taps) == pytest.approx((1, 0, 0), abs=0.1)


def test_in_box_blur_leaves_the_rest_alone():
    scene = background()
    boxes = to_boxes(np.array([[0, 0.5, 0.5, 0.25, 0.25], [0, 1, 1, 0, 0]]), scene.shape)
    rows, columns = np.nonzero((motion.turned_in_boxes(scene, boxes, 20) != scene).any(2))
    assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == tuple(boxes[0])
