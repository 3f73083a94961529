import csv
import json
import re
import time

import cv2
import numpy as np
import pytest
from helpers import background, picture_of, run, square, write_footage, write_orchard
from scipy import stats

from ghost_deblur_ros.core.rigid import rotation_from_rpy
from ghost_deblur_ros.gate.gate import Verdict
from ghost_deblur_ros.io.bags.writing import TRUTH_TOPIC, write_camera_bag
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.markers.stock import StockDetectors
from ghost_deblur_ros.orchard.detector import Object
from ghost_deblur_ros.settings import Settings, load_settings
from ghost_deblur_ros.streaming.stream import Stream
from ghost_deblur_ros.tools.evaluation import quality
from ghost_deblur_ros.tools.evaluation.advice import advise
from ghost_deblur_ros.tools.evaluation.boxes import BoxScore
from ghost_deblur_ros.tools.evaluation.comparison import SIDES, Comparison
from ghost_deblur_ros.tools.evaluation.features import FeatureTracks
from ghost_deblur_ros.tools.evaluation.runners import Outcome
from ghost_deblur_ros.tools.evaluation.statistics import mean_with_interval, paired_p
from ghost_deblur_ros.tools.evaluation.summary import headline, summarise
from ghost_deblur_ros.tools.evaluation.sweep import Curve
from ghost_deblur_ros.tools.evaluation.trajectory import aligned, truth_at


def evaluated(source, *options):
    out = source.parent / "out"
    assert run("evaluate", source, "--out", out, *options) == 0
    rows = list(csv.DictReader((out / "frames.csv").read_text().splitlines()))
    return json.loads((out / "summary.json").read_text()), rows, (out / "report.html").read_text()


@pytest.fixture
def bag(tmp_path, clip, flight):
    truths = {frame.stamp_ns: pose for frame, pose in clip}
    write_camera_bag(tmp_path / "bag", "/eye/image_raw", [frame for frame, _ in clip[:6]], flight.camera, truths)
    return tmp_path / "bag"


def test_a_bag_gives_detects_figures_a_trajectory_and_settings_that_load(bag, tmp_path, capsys):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {tag_size: 0.16, max_delay: 5}}")
    summary, rows, page = evaluated(bag, "--params-file", tmp_path / "p.yaml", "--truth", TRUTH_TOPIC)
    for side, options in (("with", []), ("without", ["--no-deblur"])):
        capsys.readouterr()
        run("detect", bag, *options)
        counts = [len(json.loads(line)["markers"]) for line in capsys.readouterr().out.splitlines()]
        assert [int(row[f"tags_{side}"]) for row in rows] == counts
        assert sum(each[side] for each in summary["detections_by_id"].values()) == sum(counts) == summary[side]["tags"]
    gap = summary["without"]["longest_gap"]
    assert (
        gap["seconds"] == pytest.approx(gap["frames"] / 5) and gap["frames"] > summary["with"]["longest_gap"]["frames"]
    )
    assert summary["with"]["position_error_m"]["median"] < 0.15 and summary["with"]["frames_with_a_pose"] > 3
    assert summary["headline"] in page and page.count("<svg") == 4
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert load_settings(tmp_path / "out" / "recommended.yaml").tag_size == 0.16


@pytest.mark.parametrize(("max_delay", "restores"), [(60, True), (0.005, False)])
def test_real_time_applies_the_deadline(bag, max_delay, restores):
    summary, rows, page = evaluated(bag, "--realtime", f"--set=max_delay={max_delay}", "--model=ghost")
    assert bool(summary["restored"]) == restores and len(rows) == 6 and summary["with"]["tags"] > 0
    assert summary["headline"].startswith("In real time") and not (restores and summary["with"]["dropped"])
    assert restores or "Limited by restoring whole frames" in page


def test_real_time_compares_only_frames_that_both_sides_answered_and_names_the_limit(tmp_path, monkeypatch, capsys):
    detect = StockDetectors.__call__
    monkeypatch.setattr(StockDetectors, "__call__", lambda *arguments: time.sleep(0.07) or detect(*arguments))
    write_footage(tmp_path / "in.mkv", [picture_of([("tag36h11", 1, square(160, 120, 80))])] * 40, 40)
    summary, rows, page = evaluated(tmp_path / "in.mkv", "--realtime")
    both = [row for row in rows if row["dropped_with"] == row["dropped_without"] == "0"]
    assert 0 < len(both) == summary["compared"] == summary["with"]["tags"] == summary["without"]["tags"] < 30
    assert summary["detections_by_id"] == {"tag36h11:1": {"with": len(both), "without": len(both)}}
    assert "the same" in summary["headline"] and f"{summary['with']['dropped']} were dropped" in summary["headline"]
    assert set(re.findall(r'alt="frame (\d+) ', page)) <= {row["frame"] for row in both}
    assert summary["limits"][0]["name"] == "the stock detector" and "Limited by the stock" in capsys.readouterr().out
    assert load_settings(tmp_path / "out" / "recommended.yaml").detector.decimate > 2 and "no reason" not in page


@pytest.mark.parametrize(("stalls", "is_limit"), [({19: 0.6}, False), (dict.fromkeys(range(20), 0.08), True)])
def test_slow_reading_is_a_limit_but_a_hiccup_is_not(tmp_path, monkeypatch, stalls, is_limit):
    push = Stream.push

    def stalling(stream, decode, stamp_ns):
        time.sleep(stalls.get(round(20 * stamp_ns / 1e9), 0))
        return push(stream, decode, stamp_ns)

    monkeypatch.setattr(Stream, "push", stalling)
    write_footage(tmp_path / "in.mkv", [picture_of([("tag36h11", 1, square(160, 120, 80))])] * 20, 20)
    summary, _, _ = evaluated(tmp_path / "in.mkv", "--realtime")
    assert ("reading the input" in [limit["name"] for limit in summary["limits"]]) == is_limit


def test_users_text_stays_text_and_a_bad_picture_keeps_its_row(tmp_path):
    write_picture(tmp_path / "<b>in" / "=1+<script>.png", picture_of([("tag36h11", 1, square(160, 120, 50))], 14))
    (tmp_path / "<b>in" / "z.png").write_text("junk")
    summary, rows, page = evaluated(tmp_path / "<b>in")
    assert rows[0]["file"] == "'=1+<script>.png" and "not an image" in rows[1]["error"] and summary["unusable"] == 1
    assert page.count("<script>") == 1 and "<b>" not in page


def test_pairs_give_the_papers_tables_and_never_a_partial_score(tmp_path, monkeypatch):
    monkeypatch.setattr(quality, "VGG", "timm/absent")
    quality._vgg.cache_clear()
    for number, (folder, blur) in enumerate([("sharp", 0), ("blur", 13)] * 2):
        markers = [("tag36h11", number // 2, square(100, 90, 50 + 4 * (number // 2)))]
        write_picture(
            tmp_path / "pairs" / "test" / folder / f"{number // 2}.png", picture_of(markers, blur, (192, 192))
        )
    summary, _, page = evaluated(tmp_path / "pairs", "--compare", "ghost")
    rates, table = summary["detection_rate"], summary["quality"]
    assert [rates[name]["rate_pct"] for name in ("sharp", "blurred", "whole pipeline")] == [100, 0, 100]
    assert (
        table["rows"]["ghost"]["PSNR"]["mean"] > table["rows"]["blurred"]["PSNR"]["mean"]
        and len(table["p_values"]) == 3
    )
    assert {"DISTS", "LPIPS", "score"} <= set(table["missing"]) and "score" not in table["rows"]["ghost"]
    assert "DISTS is missing" in page


def test_all_seven_metrics_fall_with_blur(monkeypatch):
    *_, vgg = map(pytest.importorskip, ("piq", "plenoptic", "torchmetrics", "torchvision.models.vgg"))
    monkeypatch.setattr(quality, "_vgg", lambda _: quality.SimpleNamespace(features=vgg.make_layers(vgg.cfgs["D"])))
    metrics, sharp = quality.SevenMetrics(), background(0, 176, 176)
    same, blurred = metrics(sharp, sharp), metrics(cv2.blur(sharp, (9, 9)), sharp)
    assert same == pytest.approx(dict.fromkeys([*quality.SEVEN, "score"], 1), abs=2e-3)
    assert all(blurred[name] < same[name] for name in same)
    assert [quality.band_of(score) for score in (0.59, 0.6, 0.79, 0.8)] == [
        "severe blur",
        "moderate blur",
        "mild blur",
        "sharp",
    ]


def test_labelled_pairs_give_the_table_of_boxes(tmp_path):
    assert run("synth", write_orchard(tmp_path / "orchard", 3, 192), "--out", tmp_path / "pairs", "--length=9") == 0
    summary, _, page = evaluated(tmp_path / "pairs", "--scored-pairs=0")
    assert list(summary["boxes"]) == ["sharp", "blurred", "restored"] and "false negative rate" in page
    assert summary["boxes"]["sharp"]["citrus"]["mAP50"] > 0.5 and "mAP50-95" in summary["headline"]


def test_box_figures_by_hand():
    score, truths = BoxScore(["citrus"]), np.array([[0, 0, 10, 10], [50, 50, 60, 60]])
    found = [(0.9, (0, 0, 10, 7.2)), (0.5, (20, 20, 30, 30)), (0.1, (50, 50, 60, 60))]
    score.add(np.zeros(2), truths, [Object("citrus", *each) for each in found])
    score.add(np.zeros(0), np.zeros((0, 4)), [])
    loose, strict = (51 + 50 * 2 / 3) / 101, 51 / 3 / 101  # the first box counts up to an overlap of 0.7
    expected = [loose, (loose + strict) / 2, 0.5, 0.5, 0.5, 0.5, 0.7]
    assert list(score.by_class(0.25)["citrus"].values()) == pytest.approx(expected)


def test_intervals_and_t_tests():
    assert mean_with_interval([1, 2, 3]) == {"mean": 2, "interval": pytest.approx(2.484, abs=1e-3), "count": 3}
    assert paired_p([1, 2, 4], [0, 0, 1]) == pytest.approx(stats.ttest_rel([1, 2, 4], [0, 0, 1]).pvalue)
    assert paired_p([1, 2], [1, 2]) is None and mean_with_interval([1])["interval"] is None


def test_a_truth_in_another_frame_is_aligned_and_its_gaps_are_kept():
    path = np.random.default_rng(0).normal(size=(20, 3))
    track = np.column_stack([np.arange(20) / 10, path @ rotation_from_rpy(1, 2, 3) + 5])
    truth = aligned(truth_at(np.arange(20) / 10, np.delete(track, slice(8, 15), 0)), [path])
    assert np.isnan(truth[8:15]).all() and np.nanmax(np.abs(truth - path)) < 1e-9


def test_tracks_last_while_the_scene_does():
    tracks, scene = FeatureTracks(), background(0, 240, 360)
    matches = [tracks(scene[:, shift : shift + 320]) for shift in (0, 0, 8, 16)] + [
        tracks(np.zeros((16, 16), np.uint8))
    ]
    assert matches[0] == matches[-1] == 0 and min(matches[1:4]) > 100 and max(tracks.lengths) == 4


@pytest.mark.parametrize(
    ("tags", "ms", "expected"),
    [
        ([10, 20, 30, 30], 10, {"gate.sensitivity": 1.53}),
        ([30, 30, 30, 30], 10, {}),
        ([10, 30, 30, 30], 400, {"max_delay": 0.6}),
    ],
)
def test_advice_follows_the_curve_and_the_clock(tags, ms, expected):
    curve = Curve(np.array([0.5, 1.5, 3]), np.array(tags), np.zeros(4), 0)
    summary = {"delay_ms": {"deblur": {"median": ms}}, "realtime": False}
    assert {each.setting: each.value for each in advise(Settings(), summary, curve)} == pytest.approx(expected)


def test_phantoms_of_the_stock_detector_are_counted_apart():
    comparison = Comparison(has_map=False)
    image = np.zeros((32, 32), np.uint8)
    for number, found in enumerate([([1, 17, 17], [1]), ([17], [1]), ([1], [1])]):
        markers = ([{"family": "aruco_4x4_50", "id": each} for each in side] for side in found)
        records = ({"markers": each, "objects": [], "restored": False, "seconds": {}} for each in markers)
        verdict = Verdict(1, 1, 0)
        outcomes = {side: Outcome(record, image, verdict) for side, record in zip(SIDES, records, strict=True)}
        comparison.add(number, "", number, verdict, outcomes)
    summary = summarise(comparison, None, None) | {"realtime": False}
    assert summary["rejected"]["by_id"] == {"aruco_4x4_50:17": 3} and headline(summary) == (
        "With deblurring, 3 frames gave 3 tag detections instead of 2 (+50%), and 3 of them showed a tag instead of 2. "
        "Not counted: 3 stock detections that failed our checks."
    )


@pytest.mark.parametrize(
    ("raw", "restored", "ending"),
    [
        ("noisy", "clean", "%)."),
        ("clean", "noisy", "%), so restoration does not help to track features in this recording."),
        ("noise", "noise", "gave no tag of tag36h11."),
    ],
)
def test_the_answer_says_whether_features_gain(clip, raw, restored, ending):
    rng = np.random.default_rng(0)
    comparison = Comparison(has_map=False)
    record = {"markers": [], "objects": [], "restored": True, "seconds": {}}
    for number in range(3):
        clean = np.roll(clip[0][0].image, 3 * number, 1)
        noise = rng.integers(256, size=clean.shape, dtype=np.uint8)
        images = {"clean": clean, "noisy": cv2.addWeighted(clean, 0.7, noise, 0.3, 0), "noise": noise}
        verdict = Verdict(1, 4, 1)
        outcomes = {
            "without": Outcome(record, images[raw], verdict),
            "with": Outcome(record, images[restored], verdict),
        }
        comparison.add(number, "", number, verdict, outcomes)
    others = {"realtime": False, "boxes": None, "quality": None, "families": ["tag36h11"]}
    assert headline(summarise(comparison, None, None) | others).endswith(ending)
