import numpy as np
import pytest
from helpers import fruit_cuttings

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.orchard import counting
from ghost_deblur_ros.orchard.counting import FruitCounter, Harvest, Tracker
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.settings import CitrusSettings
from ghost_deblur_ros.synthesis.row import WIDTH, Row

pytest.importorskip("trackers")


@pytest.fixture(scope="module")
def row():
    return Row.planted(fruit_cuttings(), 3, np.random.default_rng(0))


def test_each_fruit_keeps_one_id_through_stops_drops_and_misses(row):
    tracker, rng, ids = Tracker(["citrus"]), np.random.default_rng(1), [set() for _ in row.boxes]
    for image, left in row.frames(rng):
        boxes = row.boxes - (left, 0, left, 0) + rng.normal(0, 1, row.boxes.shape)
        seen = np.flatnonzero((boxes[:, 2] > 10) & (boxes[:, 0] < WIDTH - 10) & (rng.random(len(boxes)) < 0.85))
        harvest = tracker(image, [Object("citrus", 0.8, tuple(box)) for box in boxes[seen]])
        for fruit, each in zip(seen, harvest.objects, strict=True):
            ids[fruit] |= {each.id} - {None}
    assert np.mean([len(each) == 1 for each in ids]) > 0.85 and harvest.fruit == pytest.approx(len(row.boxes), rel=0.1)


def test_a_pass_along_a_row_is_counted_within_a_tenth(row):
    counter = FruitCounter(CitrusSettings())
    harvests = [counter(image) for image, _ in row.frames(np.random.default_rng(2))]
    assert harvests[-1].fruit == pytest.approx(len(row.boxes), rel=0.1)
    counter.reset()
    assert counter(row.panorama[:, :WIDTH]).counts == {"citrus": 0}


def test_trees_are_not_fruit():
    assert Harvest([], {"citrus": 5, "Tree": 2}).fruit == 5


def test_without_the_library_there_are_boxes_and_no_count(row, monkeypatch):
    monkeypatch.setattr(counting, "can_count", lambda: False)
    record = Pipeline(citrus=True, deblur=False)(row.panorama[:, :WIDTH]).record()
    assert record["objects"] and "counts" not in record
