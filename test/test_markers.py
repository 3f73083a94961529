import re

import cv2
import numpy as np
import pytest
from helpers import background, ids, picture_of, square

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.core.geometry import scaled
from ghost_deblur_ros.markers.families import FAMILY_NAMES, family
from ghost_deblur_ros.markers.libapriltag import APRILGRID
from ghost_deblur_ros.markers.libapriltag import FAMILY_NAMES as APRILTAG_NAMES
from ghost_deblur_ros.pipeline import marker_detector
from ghost_deblur_ros.settings import load_settings
from ghost_deblur_ros.tools.evaluation.scoring import Score
from ghost_deblur_ros.tools.synthesis.trials import trial

SINGLE_APRILTAGS = [name for name in APRILTAG_NAMES if name != APRILGRID]


def detector(**changes):
    return marker_detector(load_settings(None, changes))


@pytest.mark.parametrize("name", [each for each in FAMILY_NAMES if each != APRILGRID])  # which stands on a board
def test_every_family_has_upright_corners_with_whole_pixel_centres(name):
    layout, outline = family(name), square(160.3, 120.6, 130, degrees=110)
    (marker,) = detector(family=name, deblur=False)(picture_of([(name, 5, outline)], ground=0.75))
    assert (marker.family, marker.id, marker.hamming) == (name, 5, 0)
    assert np.abs(marker.corners - scaled(outline, layout.corner_cells / layout.cells)).max() < 0.5


@pytest.mark.parametrize("name", [*SINGLE_APRILTAGS, "aruco_4x4_50", "aruco_5x5_100", "aruco_7x7_50", "aruco_original"])
def test_the_second_look_recovers_every_layout_with_its_corners(name):
    layout, rng, detect, errors = family(name), np.random.default_rng(0), detector(family=name), []
    for seed in range(4):
        each = trial(background(seed), layout, 64 * layout.corner_cells / layout.cells, 1.7 * 64 / layout.cells, rng)
        for marker in detect(each.image):
            error = min(np.abs(marker.corners - corners).max() for number, corners in each.truth if number == marker.id)
            errors += [error] * (marker.source == "second_look")
    assert len(errors) >= 2 and np.median(errors) < 2.5 and max(errors) < 5


@pytest.mark.parametrize("blur", [0, 12])
def test_several_families_at_once_and_one_id_twice(blur):
    drawn = [("aruco_4x4_50", 7), ("tag25h9", 7), ("tag36h11", 7), ("tag36h11", 7)]
    spots = [square(80 + 160 * (n % 2), 60 + 120 * (n // 2), 56, 25 * n) for n in range(4)]
    image = picture_of([(*each, spot) for each, spot in zip(drawn, spots, strict=True)], blur)
    found = detector(family="tag36h11,tag25h9,aruco_4x4_50")(image)
    assert [(marker.family, marker.id) for marker in found] == drawn


def test_the_allow_list_filters_ids():
    image = picture_of([("tag36h11", n, square(60 + 100 * n, 120, 50)) for n in range(3)], blur=10)
    assert ids(detector(**{"markers.allowed_ids": [0, 2]})(image)) == [0, 2]


@pytest.mark.parametrize("name", ["tag36h11", "aruco_4x4_50"])
def test_most_blurred_markers_are_recovered_at_their_true_size(name):
    rng, ours, stock = np.random.default_rng(0), Score(), Score()
    detect, detect_stock = detector(family=name), detector(family=name, deblur=False)
    for seed in range(15):
        side = rng.uniform(32, 60)
        each = trial(background(seed), family(name), side, side * rng.uniform(0.15, 0.32), rng)
        found, found_by_stock = detect(each.image), detect_stock(each.image)
        ours.add(each.truth, found)
        stock.add(each.truth, found_by_stock)
    assert ours.found_pct > 90 > 60 > stock.found_pct and ours.wrong == 0 and ours.median_size_error_pct < 1


@pytest.mark.parametrize("name", ["tag36h11", "aruco_6x6_250"])
def test_squares_with_invalid_payloads_give_nothing(name):
    rng, detect = np.random.default_rng(0), detector(family=name)
    for seed in range(25):
        side = rng.uniform(16, 50)
        assert (
            detect(
                trial(
                    background(seed), family(name), side, side * rng.uniform(0, 0.5), rng, invalid_for=[family(name)]
                ).image
            )
            == []
        )


def test_markers_of_another_family_are_not_read_as_a_weak_one():
    rng, detect = np.random.default_rng(0), detector(family="aruco_4x4_1000")
    for seed in range(15):
        side = rng.uniform(24, 50)
        assert detect(trial(background(seed), family("tag36h11"), side, side * rng.uniform(0, 0.3), rng).image) == []


def test_the_stock_detectors_phantoms_on_the_ground_are_rejected():
    frames = [background(seed, 480, 640) for seed in range(8)]
    detect = detector(family="tag16h5")
    assert any(detect._in_raw(to_grey(frame)) for frame in frames)
    assert [marker for frame in frames for marker in detect(frame)] == []


def test_restored_frames_add_markers_without_the_second_look(clip):
    pipeline = Pipeline(second_look={"enabled": False})
    sources = [marker.source for frame, _ in clip for marker in pipeline(frame.image).markers]
    assert sources.count("restored") > 20 and "second_look" not in sources


def test_the_pipeline_is_never_worse_than_the_stock_detector(flight, clip):
    ours, stock, gained = Pipeline(), Pipeline(deblur=False), 0
    for frame, pose in clip:
        result, plain = ours(frame.image), stock(frame.image)
        assert set(ids(plain.markers)) <= set(ids(result.markers)) and not plain.restored
        assert (result.image is frame.image) == (not result.restored)
        for marker in result.markers:
            assert np.abs(marker.corners - flight.corners(pose)[marker.family, marker.id]).max() < 3
        gained += len(result.markers) - len(plain.markers)
    assert gained > 40


@pytest.mark.parametrize("shape", [(16, 16), (16, 900, 3), (700, 17)])
def test_the_smallest_frames_crash_no_library(shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert Pipeline(family="tag36h11,aruco_6x6_250", detector={"decimate": 4})(image).markers == []


def test_corners_agree_with_the_apriltag_librarys_own(real_data):
    errors = []
    for expected in (real_data / "markers" / "golden_corners").glob("*.txt"):
        found = np.array(
            [marker.corners for marker in Pipeline()(cv2.imread(str(expected.with_suffix(".jpg")))).markers]
        )
        for line in expected.read_text().splitlines():
            corners = np.array(re.findall(r"[\d.]+", line)[1:], float).reshape(4, 2)[::-1] - 0.5
            errors.append(np.linalg.norm(found - corners, axis=2).mean(1).min())
    assert len(errors) > 30 and np.median(errors) < 0.7 and np.mean(np.array(errors) < 2) > 0.85
