"""Markers with screws, shadows, glare and fingers on them, and markers that only look like ours."""

import cv2
import numpy as np
import pytest
from helpers import ids, picture_of, seen, square

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.core.geometry import scaled
from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.markers import blemishes
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.pipeline import marker_detector
from ghost_deblur_ros.poses.estimator import PoseEstimator
from ghost_deblur_ros.poses.solver import UNIT_TAG
from ghost_deblur_ros.settings import load_settings
from ghost_deblur_ros.tools.synthesis.blemishes import finger, glare, screw, shadow
from ghost_deblur_ros.tools.synthesis.drawing import paste, photograph
from ghost_deblur_ros.tools.synthesis.flight import LOOKING_DOWN, VGA

CHI_SQUARE_999 = 16.27


def tag_pose(rng, x=0.0):
    return Pose(
        LOOKING_DOWN @ rotation_from_rpy(*rng.uniform(-0.6, 0.6, 2), rng.uniform(0, 6.3)), np.array([x, 0, 0.9])
    )


def is_covered(pose, truth):
    error = pose.position - truth.position
    return error @ np.linalg.solve(pose.covariance[:3, :3], error) < CHI_SQUARE_999


def drawn(pattern, outline, shape=(240, 320)):
    linear = np.full((*shape, 1), 0.3, np.float32)
    paste(linear, pattern, outline)
    return linear


@pytest.mark.parametrize("name", ["tag36h11", "aruco_5x5_100", "tagStandard41h12"])
@pytest.mark.parametrize("live", [False, True])
def test_a_screw_on_a_corner_leaves_the_range_right(name, live):
    settings = load_settings(None, {"family": name, "tag_size": 0.16})
    layout = family(name)
    detect = marker_detector(settings)
    estimate = PoseEstimator(settings)
    errors = []
    for seed in range(12):
        truth = tag_pose(rng := np.random.default_rng(seed))
        corners = seen(VGA, truth, 0.16 * UNIT_TAG).corners
        linear = drawn(layout.pattern(3), scaled(corners, layout.cells / layout.corner_cells), (480, 640))
        screw(linear, corners, rng)
        detect.forget()
        markers = detect(photograph(linear, rng), time_left=(lambda: 1e-6) if live else None)
        for target in estimate(markers, VGA, (480, 640), seed * 10**10).targets:
            errors.append(np.linalg.norm(target.estimate.pose.position - truth.position) / 0.9)
            assert errors[-1] < 0.02 or is_covered(target.estimate.pose, truth)
    assert len(errors) >= 7 and np.median(errors) < 0.007


@pytest.mark.parametrize(("count", "is_fitted"), [(1, True), (6, False)])
def test_past_the_deadline_only_one_of_few_tags_is_fitted_and_all_stay_honest(count, is_fitted):
    settings = load_settings(None, {"tag_size": 0.16})
    rng = np.random.default_rng(2)
    linear = np.full((480, 640, 1), 0.3, np.float32)
    truths = [Pose(LOOKING_DOWN, np.array([n % 3 * 0.3 - 0.3, n // 3 * 0.3 - 0.15, 0.9])) for n in range(count)]
    outlines = [seen(VGA, truth, 0.16 * UNIT_TAG).corners for truth in truths]
    for number, outline in enumerate(outlines):
        paste(linear, family("tag36h11").pattern(number), outline)
    screw(linear, outlines[0], rng)
    markers = marker_detector(settings)(photograph(linear, rng), time_left=lambda: -np.inf)
    assert ids(markers) == list(range(count))
    assert (np.abs(markers[0].corners - outlines[0]).max() < 0.5) == is_fitted
    assert is_covered(PoseEstimator(settings)(markers, VGA, (480, 640), 0).targets[0].estimate.pose, truths[0])


@pytest.mark.parametrize("lost", [1, 4, 7])
def test_a_tag_that_the_frame_cuts_keeps_its_corners(lost):
    outline = square(100, 120, 100, 8)
    left = round(outline[:, 0].min() + lost)
    (marker,) = Pipeline()(picture_of([("tag36h11", 3, outline)])[:, left:]).markers
    assert np.abs(marker.corners + np.array([left, 0]) - outline).max() < 0.7


def test_corners_that_fit_no_square_widen_the_covariance_and_do_not_shrink_the_tag():
    estimate = PoseEstimator(load_settings(None, {"tag_size": 0.16}))
    rng = np.random.default_rng(0)
    for number in range(20):
        marker = seen(VGA, truth := tag_pose(rng), 0.16 * UNIT_TAG)
        marker.corners[0] += 0.2 * (marker.corners[0] - marker.corners[2])
        pose = estimate([marker], VGA, (480, 640), number * 10**10).targets[0].estimate.pose
        assert is_covered(pose, truth) and 0.7 < pose.position[2] < 0.9


@pytest.mark.parametrize("blemish", [shadow, glare, finger])
@pytest.mark.parametrize("name", ["aruco_4x4_1000", "aruco_original"])
def test_a_word_that_a_blemish_has_made_is_in_doubt(blemish, name):
    """Every cell is read by a threshold, which in a dense dictionary often gives another word."""
    layout = family(name)
    outline = square(48, 48, 60)
    misread = []
    words = {layout.pattern(number).tobytes(): number for number in range(len(layout.codes))}
    for seed in range(1500):
        rng = np.random.default_rng(seed)
        linear = drawn(layout.pattern(true_id := rng.integers(len(words))), outline, (96, 96))
        blemish(linear, outline, rng)
        grey = photograph(linear, rng)
        cells = cv2.resize(grey[18:78, 18:78], layout.blank.shape, interpolation=cv2.INTER_AREA) > 135
        if (read := words.get((cells & ~layout.border).tobytes(), true_id)) != true_id:
            misread.append(blemishes.is_in_doubt(Marker(name, read, outline), grey))
    assert len(misread) >= 3 and np.mean(misread) >= 0.9


def test_a_cell_under_glare_is_unknown_also_to_the_stock_detector():
    layout = family("aruco_4x4_1000")
    outline = square(160, 120, 120)
    true, other = next(
        (a, b) for a in range(1000) for b in range(1000) if (layout.codes[b] >= layout.codes[a]).all() and a != b
    )
    linear = drawn(layout.pattern(true), outline)
    y, x = np.ogrid[:240, :320]
    for row, column in np.argwhere(layout.pattern(true) != layout.pattern(other)):
        linear[..., 0] += 3 * np.exp(-((x - 110 - 20 * column) ** 2 + (y - 70 - 20 * row) ** 2) / 110)
    picture = photograph(linear, np.random.default_rng(0))
    assert ids(Pipeline(family=layout.name, deblur=False)(picture).markers) == [other]
    assert other not in ids(Pipeline(family=layout.name)(picture).markers)


def test_an_overexposed_marker_is_no_blemish():
    linear = 3 * drawn(family("aruco_4x4_1000").pattern(700), square(160, 120, 90, 20))
    assert ids(Pipeline(family="aruco_4x4_1000")(photograph(linear, np.random.default_rng(0))).markers) == [700]


def test_dim_cells_are_read_as_the_library_reads_them():
    pattern = np.pad(np.uint8(125 * family("tag36h11").pattern(0)), 4, constant_values=255)
    assert ids(Pipeline()(to_grey(pattern.repeat(24, 0).repeat(24, 1))).markers) == [0]


@pytest.mark.parametrize(("name", "outer"), [("aruco_4x4_50", 7), ("aruco_5x5_100", 31)])
@pytest.mark.parametrize("in_white", [True, False])
def test_a_nested_pad_gives_both_markers(name, outer, in_white):
    layout = family(name)
    cell = 360 / layout.cells
    row, column = np.argwhere(layout.pattern(outer)[1:-1, 1:-1] == in_white)[2] + 1.5
    inner = square(80 + cell * column, 80 + cell * row, 0.7 * cell)
    picture = picture_of([(name, outer, square(260, 260, 360)), (name, 12, inner)], shape=(520, 520))
    markers = {marker.id: marker for marker in Pipeline(family=name)(picture).markers}
    assert markers.keys() == {outer, 12} and np.abs(markers[outer].corners - square(260, 260, 360)).max() < 3
