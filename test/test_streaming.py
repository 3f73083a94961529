"""The streaming core with its real threads. Nothing here depends on how fast the machine is."""

import os
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from helpers import ids, picture_of, square

from ghost_deblur_ros import Pipeline
from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.deblur.restorer import Restorer
from ghost_deblur_ros.settings import load_settings
from ghost_deblur_ros.streaming.citrus_stage import CitrusStage
from ghost_deblur_ros.streaming.deadline import Deadlines
from ghost_deblur_ros.streaming.deblur_stage import DeblurStage
from ghost_deblur_ros.streaming.gate_stage import GateStage
from ghost_deblur_ros.streaming.marker_stage import MarkerStage
from ghost_deblur_ros.streaming.stream import Stream
from ghost_deblur_ros.streaming.worker import Worker

PATIENCE = 120  # s; only a failing test waits this long


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def tag_frame(marker_id, blur=0):
    return Frame(picture_of([("tag36h11", marker_id, square(160, 120, 70))], blur))


@pytest.fixture
def started():
    """Makes a stream, with lists that collect its markers and, if `watch` is set, its frames."""

    def start(watch=False, **changes):
        settings = load_settings(None, {"max_delay": 60, "device": "cpu"} | changes)
        stages = [kind(settings, print) for kind in (MarkerStage, GateStage, DeblurStage, CitrusStage)]
        for stage in stages:
            stack.callback(stage.worker.stop, PATIENCE)
        stream = Stream(*stages)
        found = []
        frames = []
        stream.markers.detections.connect(found.append)
        stream.gate.frames[0].connect(frames.append, (lambda: True) if watch else None)
        return stream, found, frames

    with ExitStack() as stack:
        yield start


def push(stream, frame):
    return stream.push(lambda: frame, frame.stamp_ns)


def test_the_deadline_follows_the_cameras_period():
    def allowed(arrivals, max_delay=0.25, stock_seconds=0.001):
        deadlines = Deadlines()
        return [deadlines.next(each, max_delay, stock_seconds) - each for each in arrivals][-1]

    steady = np.arange(40) / 30
    assert allowed(steady) == pytest.approx(1 / 90)
    assert allowed([*steady, *(2 + np.arange(40) / 10)]) == pytest.approx(1 / 30)
    assert allowed(np.arange(40) // 2 / 15) == pytest.approx(1 / 90, rel=0.1)  # in bursts of two
    assert allowed([*steady, 60, 60 + 1 / 30]) == pytest.approx(1 / 90)  # after a pause
    assert 0.01 < allowed(steady, stock_seconds=0.01) < 0.02 < allowed(steady, stock_seconds=1) < 1 / 30
    assert allowed([0, 5, 10], max_delay=0.04) == pytest.approx(0.04)


def test_many_frames_with_one_stamp_keep_their_order_and_their_own_pixels(started):
    stream, found, frames = started(watch=True, **{"gate.method": "always"})
    sent = [tag_frame(number) for number in range(30)]
    for frame in sent:
        push(stream, frame)
    until(lambda: len(found) == len(frames) == len(sent))
    stock = Pipeline(deblur=False)
    assert [ids(each.markers) for each in found] == [[number] for number in range(30)]
    assert [ids(stock(frame.image).markers) for frame in frames] == [[number] for number in range(30)]
    assert any(frame.is_restored for frame in frames)


def test_a_thorough_stream_gives_what_the_pipeline_gives(started, clip):
    stream, found, _ = started(**{"second_look.thorough": True})
    pipeline = Pipeline(device="cpu")
    for number, (frame, _) in enumerate(clip):
        push(stream, frame)
        until(lambda number=number: len(found) > number)
        expected = pipeline(frame.image)
        assert (found[-1].restored, found[-1].record()["markers"]) == (expected.restored, expected.record()["markers"])
    assert any(each.restored for each in found)


def test_markers_do_not_wait_for_a_restorer_that_hangs(started, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(Restorer, "__call__", lambda self, image: release.wait() and image)
    stream, found, frames = started(watch=True, **{"gate.method": "always"})
    for number in range(3):
        push(stream, tag_frame(number))
    until(lambda: len(found) == 3)
    assert frames == [] and [ids(each.markers) for each in found] == [[0], [1], [2]]
    release.set()
    until(lambda: len(frames) == 3)


def test_a_restored_frame_that_is_in_time_joins_the_markers(started, monkeypatch):
    monkeypatch.setattr(Restorer, "__call__", lambda self, image: tag_frame(4).image)
    monkeypatch.setattr(Deadlines, "next", lambda self, arrived, max_delay, _: arrived + max_delay)
    stream, found, _ = started(**{"second_look.enabled": False})
    push(stream, tag_frame(4, blur=40))
    until(lambda: found)
    assert found[0].restored and [(marker.id, marker.source) for marker in found[0].markers] == [(4, "restored")]


def test_nothing_is_restored_or_sought_for_nobody(started, monkeypatch):
    monkeypatch.setattr(Deadlines, "next", lambda self, arrived, max_delay, _: arrived)
    stream, found, frames = started()
    for _ in range(3):
        push(stream, tag_frame(1, blur=14))
    until(lambda: len(found) == len(frames) == 3)
    assert stream.deblur.health.counts["frames"] == stream.citrus.health.counts["frames"] == 0

    fruit = []
    stream.citrus.results.connect(fruit.append, lambda: True)
    push(stream, tag_frame(1, blur=14))
    until(lambda: fruit)
    assert fruit[0][0].is_restored


@pytest.mark.parametrize(("priority", "first"), [("markers", {"markers"}), ("fruit", {"deblur", "citrus"})])
def test_whichever_goes_second_runs_all_its_threads_at_a_lower_priority(started, priority, first):
    stream, _, _ = started(priority=priority)
    stream.citrus.load()
    own = os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0)
    if own != (0, os.SCHED_OTHER):
        pytest.skip("the tests themselves run at a low priority")
    names = {int(task.name): (task / "comm").read_text().strip() for task in Path("/proc/self/task").iterdir()}
    for stage in (stream.markers, stream.deblur, stream.citrus):
        name = names[stage.worker.call(threading.get_native_id)]
        are_lower = {os.getpriority(os.PRIO_PROCESS, thread) > 0 for thread in names if names[thread] == name}
        assert are_lower == {stage.name not in first}


def test_a_worker_drops_the_oldest_and_survives_an_error():
    started = threading.Event()
    go = threading.Event()
    finished = threading.Event()
    done = []
    errors = []
    worker = Worker("test", lambda: 0.01, errors.append)
    worker.submit(lambda: (started.set(), go.wait(), 1 / 0))
    started.wait()
    for number in range(5):
        worker.submit(lambda number=number: (done.append(number), finished.set()))
    time.sleep(0.03)
    go.set()
    assert finished.wait(10) and worker.stop(10)
    assert (done, worker.dropped, [type(error) for error in errors]) == ([4], 4, [ZeroDivisionError])


def test_restoration_fades_in_with_the_blur_in_the_stream_as_in_the_pipeline(started, monkeypatch):
    monkeypatch.setattr(Restorer, "__call__", lambda self, image: np.zeros_like(image))
    stream, _, frames = started(watch=True, **{"gate.threshold": 1000.0})
    pipeline = Pipeline(gate={"threshold": 1000.0})
    noise = np.random.default_rng(0).standard_normal((240, 320))
    brightness = []
    for variance in (1100, 980, 650, 200):  # of the Laplacian, which multiplies that of white noise by 20
        frame = Frame(np.uint8(np.round(100 + noise * np.sqrt(variance / 20))))
        push(stream, frame)
        until(lambda: len(frames) > len(brightness))
        assert np.array_equal(frames[-1].image, pipeline(frame.image).image)
        brightness.append(frames[-1].image.mean())
    assert brightness == pytest.approx([100, 97, 50, 0], abs=2)
