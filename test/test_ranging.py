from types import SimpleNamespace

import numpy as np
import pytest

from ghost_deblur_ros import InputError
from ghost_deblur_ros.io.encodings import decode_depth
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.orchard.ranging import located
from ghost_deblur_ros.tools.synthesis.flight import VGA

SHAPE = 480, 640, 3
DIAMETER = 0.08


def traced(centre):
    """A sphere before a wall: its box, and the depth image."""
    rays = np.dstack([VGA.rays(np.mgrid[:640, :480].T.astype(float))[0], np.ones(SHAPE[:2])])
    squares = (rays**2).sum(2)
    nearest = rays @ centre / squares
    excess = nearest**2 - (np.dot(centre, centre) - DIAMETER**2 / 4) / squares
    rows, columns = np.nonzero(excess > 0)
    box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return Object("citrus", 0.9, box), np.where(excess > 0, nearest - np.sqrt(excess.clip(0)), 3.0)


@pytest.mark.parametrize("centre", [(0, 0, 0.3), (0.4, -0.25, 0.9), (-0.5, 0.3, 1.5)])
@pytest.mark.parametrize("shrinking", [1, 2])
def test_a_sphere_is_placed_and_measured_through_holes_and_a_leaf(centre, shrinking):
    seen, depth = traced(np.array(centre))
    left, _, right, _ = seen.box
    depth[:, : left + (right - left) * 2 // 5] = 0.2
    depth[np.random.default_rng(0).random(depth.shape) < 0.3] = 0
    (fruit,) = located([seen], SHAPE, depth[::shrinking, ::shrinking], VGA)
    assert fruit.centre == pytest.approx(centre, abs=0.006) and fruit.diameter == pytest.approx(DIAMETER, rel=0.04)


@pytest.mark.parametrize("missing", [0, np.nan, np.inf])
def test_fruit_without_depth_or_at_the_frames_edge_gets_no_position(missing):
    depth = np.ones(SHAPE[:2])
    depth[:200] = missing
    boxes = (100, 100, 140, 140), (0, 300, 20, 340), (300, 300, 340, 340)
    assert [each.seen.box for each in located([Object("citrus", 1, box) for box in boxes], SHAPE, depth, VGA)] == [
        boxes[2]
    ]


def test_depth_of_another_shape_is_refused():
    with pytest.raises(InputError, match="848x480 cannot be aligned"):
        located([], SHAPE, np.ones((480, 848)), VGA)


@pytest.mark.parametrize(("encoding", "kind", "value"), [("16UC1", "<u2", 1500), ("32FC1", ">f4", 1.5)])
def test_depth_is_read_in_metres(encoding, kind, value):
    padded = np.full((16, 20), value, kind)
    fields = {"width": 16, "height": 16, "step": padded.strides[0], "is_bigendian": kind[0] == ">"}
    depth = decode_depth(SimpleNamespace(encoding=encoding, data=padded.tobytes(), **fields))
    assert depth == pytest.approx(np.full((16, 16), 1.5))
    with pytest.raises(InputError, match="depth must be"):
        decode_depth(SimpleNamespace(encoding="rgb8", data=padded.tobytes(), **fields))
