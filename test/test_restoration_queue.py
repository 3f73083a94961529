import numpy as np

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.streaming.capture import Capture
from ghost_deblur_ros.streaming.restoration_queue import Entry, RestorationQueue
from ghost_deblur_ros.streaming.stereo import StereoPairs

RAW = np.zeros((2, 2))
RESTORED = np.ones((2, 2))
MAX_DELAY = 0.25


def capture(number, now=0.0, stamp=0):
    """Unless it is given, every frame has the same stamp."""
    return Capture(number, stamp, now, lambda: Frame(RAW, stamp))


def add(queue, number, now, blurred=True, eyes=1):
    entry = Entry([capture(number + eye, now) for eye in range(eyes)])
    return queue.add(entry, now + MAX_DELAY if blurred else None, now)


def answer(queue, number, now):
    queue.answer(Frame(RESTORED, number=number), now)


def released(queue, now):
    return [(f.number, f.image is RESTORED) for entry in queue.release(now) for f in entry.best_frames]


def simulated(work_time, seconds):
    """A 33 Hz camera, and a restorer that serves its requests in turn: the time it works, and the queue."""
    queue = RestorationQueue()
    due = {}
    busy_until = 0.0
    busy = []
    for tick in range(100 * seconds):
        now = tick / 100
        if tick % 3 == 0 and add(queue, tick, now):
            due[tick] = busy_until = max(busy_until, now) + work_time(now)
        for number in [number for number, when in due.items() if when <= now]:
            answer(queue, number, due.pop(number))
        queue.release(now)
        busy.append(now < busy_until)
    return np.array(busy), queue


def test_a_sharp_frame_waits_for_the_blurred_one_before_it():
    queue = RestorationQueue()
    assert add(queue, 1, 0) and not add(queue, 2, 0.03, blurred=False)
    assert released(queue, 0.04) == []
    answer(queue, 1, 0.05)
    assert released(queue, 0.05) == [(1, True), (2, False)]


def test_a_late_answer_is_discarded_and_a_lost_one_frees_its_room():
    queue = RestorationQueue()
    assert [add(queue, number, 0) for number in (1, 2, 3)] == [True, True, False]
    assert released(queue, MAX_DELAY) == [(1, False), (2, False), (3, False)]
    answer(queue, 1, 0.3)
    assert released(queue, 0.3) == [] and queue.counts == {"restored": 0, "late": 2, "no_room": 1}
    assert add(queue, 4, 2)


def test_half_a_stereo_answer_restores_neither_eye():
    queue = RestorationQueue()
    add(queue, 1, 0, eyes=2)
    answer(queue, 1, 0.1)
    assert released(queue, MAX_DELAY) == [(1, False), (2, False)]


def test_an_answer_finds_its_own_frame_among_equal_stamps():
    queue = RestorationQueue()
    assert add(queue, 1, 0) and add(queue, 2, 0.01)
    answer(queue, 2, 0.02)
    assert released(queue, 1) == [(1, False), (2, True)]


def test_order_and_deadline_hold_whatever_the_deblur_node_does():
    rng = np.random.default_rng(0)
    queue = RestorationQueue()
    due = []
    out = []
    for tick in range(5000):
        now = tick / 100
        if tick % 3 == 0 and add(queue, tick, now, rng.random() < 0.7) and rng.random() < 0.9:
            due.append((now + rng.exponential(0.1), tick))
        for _, number in [each for each in due if now - 0.01 < each[0] <= now]:
            answer(queue, number, now)
        for number, _ in released(queue, now):
            assert now - number / 100 < MAX_DELAY + 0.011
            out.append(number)
    assert out == list(range(0, 3 * len(out), 3)) and len(out) > 1650 and queue.counts["restored"] > 100


def test_a_restorer_that_keeps_up_gets_every_frame():
    _, queue = simulated(lambda now: 0.025, 10)
    assert queue.counts["no_room"] == queue.counts["late"] == 0 and queue.counts["restored"] > 330


def test_a_restorer_that_is_never_in_time_is_left_idle():
    busy, queue = simulated(lambda now: 1.5, 240)
    assert busy[6000:].mean() < 0.06 and queue.counts["restored"] == 0


def test_restoration_resumes_soon_after_a_slow_spell():
    _, queue = simulated(lambda now: 0.4 if now < 3 else 0.02, 12)
    assert queue.counts["restored"] > 6 * 33


def test_stereo_frames_pair_in_order_even_with_equal_stamps():
    pairs = StereoPairs(2)
    arrivals = [(0, 5), (0, 5), (1, 5), (1, 5), (0, 6), (1, 7), (0, 7), (1, 6)]
    made = [pairs.add(capture(number, stamp=stamp), eye) for number, (eye, stamp) in enumerate(arrivals)]
    assert [[each.number for each in pair] for pair in made if pair] == [[0, 2], [1, 3], [6, 5]]
    assert pairs.unpaired == 1
