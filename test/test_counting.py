import json

import cv2
import numpy as np
import pytest
from helpers import background, detected, fruit_cutouts, run, write_orchard

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.orchard.counting import FruitCounter, TrackedObjects, Tracker
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.settings import CitrusSettings
from ghost_deblur_ros.tools.synthesis.row import WIDTH, Row
from ghost_deblur_ros.tools.synthesis.tours import toured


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


def in_view(middles, radius, image):
    boxes = np.hstack([middles - radius, middles + radius]).clip(0, image.shape[1::-1] * 2)
    return [Object("citrus", 0.8, tuple(box)) for box in boxes if (box[2:] - box[:2]).min() > 4]


@pytest.mark.parametrize("tour", ["there and back twice", "approaching", "turning"])
def test_a_blurred_camera_that_comes_back_counts_nothing_again(tour):
    tracker, rng = Tracker(["citrus"]), np.random.default_rng(0)
    middles = np.mgrid[30:480:60, 40:240:80].reshape(2, -1).T
    for image, warp in toured(background(1, 240, 480), tour, 10, rng):
        places = middles @ warp[:, :2].T + warp[:, 2] + rng.normal(0, 1, middles.shape)
        tracked = tracker(image, in_view(places[rng.random(len(places)) < 0.9], 12 * np.hypot(*warp[0, :2]), image))
    assert tracked.fruit == len(middles)


def test_a_long_row_is_remembered_under_parallax_and_behind_a_covered_lens():
    tracker = Tracker(["citrus"])
    trees, ground = background(2, 130, 2000), background(3, 62, 2700)
    middles = np.column_stack([np.arange(60, 2100, 70), np.resize([40, 90], 30)])
    for number, left in enumerate([*range(0, 1740, 20), *range(1740, 0, -30)]):
        image = np.vstack([trees[:, left : left + 256], ground[:, left * 4 // 3 :][:, :256]])
        tracked = tracker(image, in_view(middles - (1.15 * left, 0), 12, image))
        for _ in range(20 * (number == 100)):
            tracker(np.zeros_like(image), [])
    assert tracked.fruit == len(middles)


def test_fruit_at_the_same_place_in_another_scene_is_new():
    tracker = Tracker(["citrus"])
    for image in [background(0)] * 3 + [background(1)] * 8:
        tracked = tracker(image, in_view(np.array([[100, 100]]), 15, image))
    assert tracked.fruit == 2


def test_a_folder_is_counted_by_photo_unless_it_is_a_sequence(row, tmp_path, capsys):
    assert run("detect", write_orchard(tmp_path / "photos", 3, 256), "--citrus", "--no-deblur") == 0
    lines, summary = capsys.readouterr()
    counts = [json.loads(line)["counts"]["citrus"] for line in lines.splitlines()]
    assert counts == pytest.approx([3, 3, 3], abs=1) and f"{sum(counts)} citrus counted picture by picture" in summary
    (tmp_path / "pass").mkdir()
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"pass/{number}.png"), row.panorama[:, 10 * number :][:, :WIDTH])
    first, _, last = (
        each["counts"]["citrus"] for each in detected(capsys, tmp_path / "pass", "--citrus", "--no-deblur")
    )
    assert first == 0 and last > 5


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
