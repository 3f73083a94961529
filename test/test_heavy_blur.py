"""Markers under blur of about their own side."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import background, ids, square

from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.core.geometry import same_place
from ghost_deblur_ros.core.spectra import TO_LINEAR
from ghost_deblur_ros.markers import heavy_blur, search
from ghost_deblur_ros.markers.cells import cell_means
from ghost_deblur_ros.markers.crops import CROP_FORMATS
from ghost_deblur_ros.markers.deconvolution import Deconvolved
from ghost_deblur_ros.markers.detector import MarkerDetector
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.kernels import Kernel, kernel_of_markers, straight_kernel
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.settings import load_settings
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves
from ghost_deblur_ros.tools.synthesis.drawing import paste, photograph
from ghost_deblur_ros.tools.synthesis.trials import invalid_pattern, swept, trial

TAGS = family("tag36h11")
SIDE = 44
SPOTS = [square(110 + 105 * (n % 4), 130 + 120 * (n // 4), SIDE, 17 * n) for n in range(8)]


def path_of(length, degrees=30, bend=0.0):
    time = np.linspace(-0.5, 0.5, 100)
    path = (time + 1j * bend * time**2) * length * np.exp(1j * np.radians(degrees))
    return path - path.mean()


def picture(patterns, path, spots=SPOTS):
    linear = TO_LINEAR[to_grey(background(2, 384, 544))[..., None]]
    for pattern, spot in zip(patterns, spots, strict=False):
        paste(linear, pattern, spot)
    return photograph(swept(linear, -path), np.random.default_rng(0))


def tags(count=8):
    return [TAGS.pattern(marker_id) for marker_id in range(count)]


def spread_of(kernel):
    return np.cov(kernel.offsets.T, aweights=kernel.weights, ddof=0)


@pytest.fixture
def detector(networks, crops):
    def counting(batch):
        crops.update(heavy=len(batch))
        return networks.zoom_heavy(batch)

    return lambda **changes: MarkerDetector(load_settings(None, changes), replace(networks, zoom_heavy=counting))


@pytest.mark.parametrize(("length", "degrees"), [(18, 0), (30, 65), (40, 140)])
def test_the_spectrum_shows_a_straight_blurs_length_and_direction(length, degrees):
    kernel = straight_kernel(picture(tags(), path_of(length, degrees)), np.array([270, 190]), SIDE)
    variances, axes = np.linalg.eigh(spread_of(kernel))
    assert np.sqrt(12 * variances[1]) == pytest.approx(length, rel=0.08)
    assert abs(axes[:, 1] @ (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)))) > np.cos(np.radians(4))


def test_read_markers_show_a_bent_path():
    path = path_of(32, bend=1.0)
    markers = [Marker("tag36h11", n, SPOTS[n]) for n in range(3)]
    kernel = kernel_of_markers(picture(tags(), path), markers, SIDE)
    distances = np.abs((kernel.offsets @ (1, 1j))[:, None] - path)
    assert kernel.weights @ distances.min(1) < 1.5 and np.percentile(distances.min(0), 90) < 2


@pytest.mark.parametrize("spot", [square(270, 190, 30), square(270, 190, 110, 20), square(50, 330, SIDE)])
def test_deconvolution_brings_the_cells_back_at_any_size_and_near_the_edge(spot):
    path = path_of(0.6 * np.linalg.norm(spot[1] - spot[0]), bend=0.5)
    grey = picture(tags(1), path, [spot])
    kernel = Kernel(np.column_stack([path.real, path.imag]), np.full(len(path), 1 / len(path)))
    crop = CROP_FORMATS["zoom_heavy"]
    views = crop.cut(grey, spot[None]), Deconvolved(grey, spot[None], kernel).cut(crop, spot[None])
    raw, restored = (cell_means(each, crop.marker[None], TAGS.cells).ravel() for each in views)
    assert np.corrcoef(raw, TAGS.pattern(0).ravel())[0, 1] < 0.8 < np.corrcoef(restored, TAGS.pattern(0).ravel())[0, 1]


@pytest.mark.parametrize("bend", [0, 0.6])
def test_markers_are_read_under_blur_of_most_of_their_side(detector, monkeypatch, bend):
    grey = picture(tags(), path_of(0.75 * SIDE, bend=bend))
    found = detector()(grey)
    assert len(found) >= 7 and all(np.abs(each.corners - SPOTS[each.id]).max() < 3 for each in found)
    monkeypatch.setattr(heavy_blur.HeavyBlur, "read", lambda *_: None)
    assert len(detector()(grey)) < len(found)


def test_blurred_markers_are_found_at_a_flat_angle(detector):
    spots = [square(0, 0, 96, 25 * n) / (1, 3.5) + (110 + 165 * (n % 3), 80 + 110 * (n // 3)) for n in range(9)]
    assert len(detector()(picture(tags(9), path_of(8), spots))) >= 8


def test_a_kernel_never_serves_the_marker_that_it_was_measured_on(detector, monkeypatch):
    witnesses, overlaps = {}, []

    def measured(grey, markers, side):
        kernel = kernel_of_markers(grey, markers, side)
        witnesses[kernel] = markers
        return kernel

    def applied(grey, quads, kernel):
        overlaps.extend(same_place(quads, each.outline).any() for each in witnesses.get(kernel, ()))
        return Deconvolved(grey, quads, kernel)

    monkeypatch.setattr(heavy_blur, "kernel_of_markers", measured)
    monkeypatch.setattr(heavy_blur, "Deconvolved", applied)
    detector()(picture(tags(), path_of(0.75 * SIDE, bend=0.6)))
    assert overlaps and not any(overlaps)


def test_squares_that_are_no_words_stay_unread_beside_true_markers(detector, crops):
    rng = np.random.default_rng(0)
    patterns = [*tags(2), *(invalid_pattern(TAGS, [TAGS], rng) for _ in range(6))]
    assert ids(detector()(picture(patterns, path_of(0.6 * SIDE)))) == [0, 1] and crops["heavy"] >= 6


def test_it_costs_nothing_in_a_sharp_frame_or_without_time(detector, crops):
    assert ids(detector()(picture(tags(), path_of(1)))) == list(range(8))
    detector()(picture(tags(), path_of(0.75 * SIDE)), time_left=lambda: 1e-6)
    assert not crops


@pytest.mark.parametrize("seed", range(3))
def test_mildly_blurred_clutter_gets_neither_the_heavy_look_nor_the_steep_search(detector, crops, monkeypatch, seed):
    monkeypatch.setattr(search, "propose_steep", lambda *_: pytest.fail("searched for steep markers"))
    rng = np.random.default_rng(seed)
    frame = trial(dead_leaves(rng, 384, 544), TAGS, SIDE, 0.2 * SIDE, rng, count=3)
    assert ids(detector()(frame.image)) == sorted(marker_id for marker_id, _ in frame.truth)
    assert not crops


def test_the_crop_budget_holds(detector, crops):
    detector(second_look={"max_crops": 30})(picture(tags(), path_of(0.75 * SIDE)))
    assert crops["heavy"] <= 30 - len(SPOTS)
