"""Under a deadline, the AprilTag library skips regions of low contrast; that must cost no tag."""

import numpy as np
import pytest
from helpers import ids, picture_of, square

from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.markers import contrast
from ghost_deblur_ros.markers.detector import MarkerDetector
from ghost_deblur_ros.markers.stock import StockDetectors
from ghost_deblur_ros.settings import AprilTagSettings, Settings

TAGS = picture_of([("tag36h11", 1, square(80, 120, 70)), ("tag36h11", 2, square(240, 120, 70))])
SHADED = (TAGS * np.where(np.arange(320) < 160, 1, 0.1)).astype(np.uint8)


@pytest.fixture
def detect(monkeypatch):
    """After its first frame, no full search is due."""
    monkeypatch.setattr(contrast, "FULL_SEARCH_EVERY", 1e6)
    detector = MarkerDetector(Settings())
    return lambda image: ids(detector(image, time_left=lambda: 0.0))


def test_the_library_heeds_the_least_contrast():
    stock = StockDetectors(["tag36h11"])
    found = [ids(stock(SHADED, SHADED, AprilTagSettings(), "raw", least)) for least in (5, contrast.USUAL)]
    assert found == [[1, 2], [1]]


@pytest.mark.parametrize(("gain", "haze"), [(0.1, 0), (0.1, 200)])
def test_sudden_darkness_or_haze_loses_no_tag(detect, gain, haze):
    assert detect(TAGS) == detect((TAGS * gain + haze).astype(np.uint8)) == [1, 2]


def test_a_tag_in_deep_shade_is_kept_once_it_has_been_found(detect):
    assert [detect(SHADED) for _ in range(50)] == [[1, 2]] * 50


def test_the_whole_frame_is_searched_four_times_a_second():
    least = contrast.LeastContrast()
    is_full = [least.for_frame(TAGS, number / 32) == contrast.EVERYWHERE for number in range(32)]
    assert np.flatnonzero(is_full).tolist() == [0, 8, 16, 24]


def test_a_flight_loses_no_tag(detect, clip):
    stock = MarkerDetector(Settings())
    assert [detect(to_grey(frame.image)) for frame, _ in clip] == [ids(stock(frame.image)) for frame, _ in clip]
