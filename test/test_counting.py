import numpy as np
import pytest
from helpers import fruit_cutouts

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.orchard.counting import FruitCounter, TrackedObjects, Tracker
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.settings import CitrusSettings
from ghost_deblur_ros.tools.synthesis.row import WIDTH, Row


@pytest.fixture(scope="module")
def row():
    return Row.planted(fruit_cutouts(), 3, np.random.default_rng(0))


def test_each_fruit_keeps_one_id_through_stops_drops_and_misses(row):
    tracker, rng, ids = Tracker(["citrus"]), np.random.default_rng(1), [set() for _ in row.boxes]
    for image, left in row.frames(rng):
        boxes = row.boxes - (left, 0, left, 0) + rng.normal(0, 1, row.boxes.shape)
        seen = np.flatnonzero((boxes[:, 2] > 10) & (boxes[:, 0] < WIDTH - 10) & (rng.random(len(boxes)) < 0.85))
        tracked = tracker(image, [Object("citrus", 0.8, tuple(box)) for box in boxes[seen]])
        for fruit, each in zip(seen, tracked.objects, strict=True):
            ids[fruit] |= {each.id} - {None}
    assert np.mean([len(each) == 1 for each in ids]) > 0.85 and tracked.fruit == pytest.approx(len(row.boxes), rel=0.1)


def test_a_pass_along_a_row_is_counted_within_a_tenth(row):
    counter = FruitCounter(CitrusSettings())
    results = [counter(image) for image, _ in row.frames(np.random.default_rng(2))]
    assert results[-1].fruit == pytest.approx(len(row.boxes), rel=0.1)
    counter.reset()
    assert counter(row.panorama[:, :WIDTH]).counts == {"citrus": 0}


def test_trees_are_not_fruit():
    assert TrackedObjects([], {"citrus": 5, "Tree": 2}).fruit == 5


def test_boxes_of_another_label_or_a_single_frame_are_not_the_same_fruit(row):
    tracker = Tracker(["citrus", "tree"])
    image = row.panorama[:, :WIDTH]
    fruit = Object("citrus", 0.8, (100, 100, 130, 130))
    tree = Object("tree", 0.7, (98, 98, 132, 132))
    flicker = Object("citrus", 0.9, (300, 200, 330, 230))
    faint = Object("citrus", 0.26, (20, 200, 50, 230))
    for number in range(8):
        tracked = tracker(image, [fruit, tree, faint, flicker] if number % 2 else [fruit, tree, faint])
    assert [each.id for each in tracked.objects] == [0, 1, None, None]
    assert tracked.counts == {"citrus": 1, "tree": 1}


def test_the_pipeline_counts(row):
    pipeline = Pipeline(citrus=True, deblur=False)
    records = [pipeline(row.panorama[:, :WIDTH]).record() for _ in range(3)]
    assert records[0]["counts"] == {"citrus": 0}
    assert records[-1]["counts"]["citrus"] == sum("id" in each for each in records[-1]["objects"]) > 5
