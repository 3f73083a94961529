import threading
import time

import numpy as np

from ghost_deblur_ros.frame import Frame
from ghost_deblur_ros.gate.queue import Entry, RestorationQueue
from ghost_deblur_ros.worker import Worker

RAW, RESTORED, MAX_DELAY = np.zeros((2, 2)), np.ones((2, 2)), 0.25


def add(queue, stamp, now, blurred=True, eyes=1):
    return queue.add(Entry([Frame(RAW, stamp)] * eyes, now), blurred, MAX_DELAY, now)


def released(queue, now):
    return [(f.stamp_ns, f.image is RESTORED) for entry in queue.release(now) for f in entry.best_frames]


def test_a_sharp_frame_waits_for_the_blurred_one_before_it():
    queue = RestorationQueue()
    assert add(queue, 1, 0) and not add(queue, 2, 0.03, blurred=False)
    assert released(queue, 0.04) == []
    queue.answer(Frame(RESTORED, 1), 0, 0.05)
    assert released(queue, 0.05) == [(1, True), (2, False)]


def test_a_late_answer_is_discarded_and_a_lost_one_frees_its_room():
    queue = RestorationQueue()
    assert [add(queue, stamp, 0) for stamp in (1, 2, 3)] == [True, True, False]
    assert released(queue, MAX_DELAY) == [(1, False), (2, False), (3, False)]
    queue.answer(Frame(RESTORED, 1), 0, 0.3)
    assert released(queue, 0.3) == [] and queue.counts == {"restored": 0, "late": 2, "no_room": 1}
    assert add(queue, 4, 2)


def test_half_a_stereo_answer_restores_neither_eye():
    queue = RestorationQueue()
    add(queue, 1, 0, eyes=2)
    queue.answer(Frame(RESTORED, 1), 0, 0.1)
    assert released(queue, MAX_DELAY) == [(1, False), (1, False)]


def test_equal_stamps_are_never_in_flight_together():
    queue = RestorationQueue()
    assert [add(queue, 0, 0), add(queue, 0, 0.01)] == [True, False]


def test_order_and_deadline_hold_whatever_the_deblur_node_does():
    rng, queue, due, out = np.random.default_rng(0), RestorationQueue(), [], []
    for tick in range(5000):
        now = tick / 100
        if tick % 3 == 0 and add(queue, tick, now, rng.random() < 0.7) and rng.random() < 0.9:
            due.append((now + rng.exponential(0.1), tick))
        for _, stamp in [each for each in due if now - 0.01 < each[0] <= now]:
            queue.answer(Frame(RESTORED, stamp), 0, now)
        for stamp, _ in released(queue, now):
            assert now - stamp / 100 < MAX_DELAY + 0.011
            out.append(stamp)
    assert out == list(range(0, 3 * len(out), 3)) and len(out) > 1650 and queue.counts["restored"] > 100


def test_a_restorer_that_is_slower_than_the_camera_holds_up_only_a_minority_of_frames():
    queue, due, waits = RestorationQueue(), None, []
    for tick in range(3000):
        if tick % 3 == 0 and add(queue, tick, tick / 100):
            due = due or tick
        if due and tick == due + 12:
            due = queue.answer(Frame(RESTORED, due), 0, tick / 100)
        waits += [tick - stamp for stamp, _ in released(queue, tick / 100)]
    assert np.mean(np.array(waits) > 0) < 0.3 and queue.counts["restored"] > 50


def test_a_worker_drops_the_oldest_and_survives_an_error():
    started, go, finished, done, errors = threading.Event(), threading.Event(), threading.Event(), [], []
    worker = Worker("test", lambda: 0.01, errors.append)
    worker.submit(lambda: (started.set(), go.wait(), 1 / 0))
    started.wait()
    for number in range(5):
        worker.submit(lambda number=number: (done.append(number), finished.set()))
    time.sleep(0.03)
    go.set()
    assert finished.wait(10) and worker.stop(10)
    assert (done, worker.dropped, [type(error) for error in errors]) == ([4], 4, [ZeroDivisionError])
