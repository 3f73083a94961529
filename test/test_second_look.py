"""What the second look spends its crops on, with and without a deadline."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import background, ids, picture_of, square

from ghost_deblur_ros.markers.detector import MarkerDetector
from ghost_deblur_ros.markers.finder_turns import FinderTurns
from ghost_deblur_ros.markers.proposals import propose, pyramid_of, strips_of
from ghost_deblur_ros.markers.search import CoreMeter, Search
from ghost_deblur_ros.poses.noise import corner_noise
from ghost_deblur_ros.settings import load_settings


def no_time():
    return -np.inf


def all_the_time():
    return 60.0


@pytest.fixture
def detector(networks, crops, monkeypatch):
    """It counts its crops, and does not look ahead, since how far that gets depends on the machine."""
    monkeypatch.setattr(Search, "look_ahead", lambda *_: None)
    monkeypatch.setattr(CoreMeter, "in_use", lambda _: 2)

    def counting(name):
        return lambda batch: crops.update({name: len(batch)}) or getattr(networks, name)(batch)

    def make(finder=networks.finder, **changes):
        counted = replace(networks, finder=finder, zoom=counting("zoom"), zoom_lite=counting("zoom_lite"))
        return MarkerDetector(load_settings(None, changes), counted)

    return make


@pytest.fixture
def blind(networks):
    return lambda pixels: np.full_like(networks.finder(pixels), -9)


def row_of(marker_ids, blur=0, shift=0, side=32):
    spots = [square(50 + 70 * (n % 4) + shift, 70 + 90 * (n // 4), side, 10 * n) for n in range(len(marker_ids))]
    return picture_of([("tag36h11", *each) for each in zip(marker_ids, spots, strict=True)], blur)


def test_tracks_propose_places_but_never_ids(detector, blind):
    detect = detector(blind)
    blurred = row_of([1], blur=10, shift=3)
    assert [ids(detect(frame)) for frame in (blurred, row_of([1]), blurred)] == [[], [1], [1]]
    assert ids(detect(row_of([2], blur=10, shift=3))) in ([], [2])  # the flow may lose a pattern that changes
    assert detect(row_of([])) == []


def test_every_copy_of_an_id_is_tracked_through_a_jump(detector, blind):
    detect = detector(blind)
    assert ids(detect(row_of([7] * 8))) == [7] * 8
    found = detect(row_of([7] * 8, blur=10, shift=18))
    assert ids(found) == [7] * 8 and "second_look" in {marker.source for marker in found}


def test_the_crop_budget_bounds_the_work_and_loses_no_stock_detection(detector, crops, clip):
    detect = detector(**{"second_look.max_crops": 4})
    stock = MarkerDetector(load_settings())
    for frame, _ in clip[:6]:
        crops.clear()
        assert set(ids(detect(frame.image))) >= set(ids(stock(frame.image))) and crops.total() <= 4
    assert crops


def test_with_no_time_the_stock_result_still_goes_out(detector, crops, clip):
    detect = detector()
    stock = MarkerDetector(load_settings())
    for frame, _ in clip:
        assert ids(detect(frame.image, time_left=no_time)) == ids(stock(frame.image))
    assert not crops and detect.was_cut_short


@pytest.mark.parametrize(("count", "is_found"), [(2, True), (8, False)])
def test_only_one_of_few_markers_is_looked_for_past_the_deadline(detector, count, is_found):
    detect = detector()
    detect(row_of(range(count)))
    found = detect(row_of(range(count), blur=10), time_left=lambda: -0.001)
    assert any(marker.source == "second_look" for marker in found) == is_found


@pytest.mark.parametrize("shortage", ["shares_a_core", "markers_wait"])
def test_the_finder_takes_fewer_turns_in_a_shortage(shortage):
    turns = FinderTurns()
    grey = np.zeros((720, 1280), np.uint8)
    setattr(turns, shortage, True)
    rows = [turns.rows(grey, is_late=False) for _ in range(9)]
    assert rows[2::3] == strips_of(grey) and rows.count(None) == 6


def test_frames_that_start_late_catch_up_without_going_blind(detector, networks):
    searched = []
    detect = detector(lambda pixels: searched.append(number) or networks.finder(pixels))
    for number in range(8):
        detect(row_of([1]), time_left=no_time if number < 7 else all_the_time)
    assert set(searched) == {2, 5, 7}


def test_a_weak_codes_phantoms_are_checked_even_with_no_time(detector):
    frames = [background(seed, 480, 640) for seed in range(8)]
    detect = detector(family="tag16h5")
    assert any(detect._in_raw(frame[..., 0].copy()) for frame in frames)
    assert [marker for frame in frames for marker in detect(frame, time_left=no_time)] == []


def test_a_weak_code_that_was_checked_a_frame_ago_needs_no_time(detector, crops):
    detect = detector(family="aruco_4x4_50")
    first, other = (picture_of([("aruco_4x4_50", number, square(160, 120, 60))]) for number in (3, 4))
    spent = []
    for frame, expected in ((first, 3), (first, 3), (other, 4)):
        crops.clear()
        assert ids(detect(frame, time_left=no_time)) == [expected]
        spent.append(crops.total() > 0)
    assert spent == [True, False, True]


def test_places_that_missed_their_turn_go_first(detector):
    detect = detector(**{"second_look.max_crops": 3})
    frame = row_of(range(8), blur=8, side=28)
    found = [ids(detect(frame, time_left=all_the_time)) for _ in range(6)]
    assert {number for each in found for number in each} == set(range(8))
    assert max(map(len, found)) < 8


def test_a_false_place_is_not_paid_for_in_every_frame(detector, crops, networks):
    def gullible(pixels):
        heat = networks.finder(pixels)
        heat[:, 2::5, 2::5] = [5, 0, 0, 0, 0, 0, 1, 0]
        return heat

    spent = {}
    for time_left in (None, all_the_time):
        detect = detector(gullible)
        crops.clear()
        assert [detect(background(), time_left=time_left) for _ in range(20)] == [[]] * 20
        spent[time_left] = crops.total()
    assert spent[all_the_time] < spent[None] / 3


def test_the_cheap_network_reads_small_markers_when_time_is_short_and_owns_up_to_their_corners(detector, crops):
    detect = detector()
    frame = row_of(range(8), blur=8, side=28)
    fine = detect(frame, time_left=all_the_time)
    assert not crops["zoom_lite"]
    crops.clear()
    coarse = detect(frame, time_left=lambda: 1e-9)
    assert ids(coarse) == ids(fine) == list(range(8))
    assert crops["zoom"] < 8 <= crops["zoom_lite"]
    pairs = [(each, exact) for each, exact in zip(coarse, fine, strict=True) if each.blur and each.blur.is_coarse]
    assert pairs and all(np.abs(each.corners - exact.corners).max() < 4 * corner_noise(each) for each, exact in pairs)


def test_the_strips_together_propose_what_the_whole_frame_does(networks):
    spots = [square(60 + 58 * number, 30 + 33 * number, 16, 20 * number) for number in range(21)]
    pyramid = pyramid_of(picture_of([("tag36h11", 1, spot) for spot in spots], 3, (720, 1280)))
    strips = strips_of(pyramid[0])
    assert len(strips) == 3 and [row for strip in strips for row in strip] == list(range(720))
    centres = np.concatenate([propose(networks.finder, pyramid, rows).quads.mean(1) for rows in strips])
    assert np.linalg.norm(np.mean(spots, 1)[:, None] - centres, axis=2).min(1).max() < 3


def test_without_a_deadline_every_frame_is_searched_in_full(detector):
    detect = detector()
    for number, height in enumerate((100, 600, 350, 100)):
        assert ids(detect(picture_of([("tag36h11", number, square(300, height, 16))], 4, (720, 1280)))) == [number]
