"""Which threads get the cores, when there are too few."""

import os
import sys
import threading
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

import cv2

THREADS = Path("/proc/self/task")
LOW_NICENESS = 10  # a tenth of a core, against a thread of normal priority
SWITCH_INTERVAL = 0.0002  # s that a stage which returns from native code waits for another's Python


class Priority(Enum):
    NORMAL = auto()
    LOW = auto()
    IDLE = auto()  # runs only on a core that nothing else wants, and leaves it at once


def prepare_process() -> None:
    cv2.setNumThreads(1)  # the stages already run side by side
    sys.setswitchinterval(SWITCH_INTERVAL)


def name_thread(name: str) -> None:
    """As `top -H` shows it. Threads that this one starts, such as a network's, get the name too."""
    thread = threading.get_native_id()
    with suppress(OSError):
        (THREADS / str(thread) / "comm").write_text(f"{name[:7]}:{thread}")


def lower_priority(priority: Priority) -> None:
    """Of this named thread and those that it has started. It cannot be raised again."""
    if priority is Priority.NORMAL:
        return
    own = threading.get_native_id()
    for thread in map(int, os.listdir(THREADS)):
        with suppress(OSError):  # a thread may have ended, and a sandbox may refuse
            if thread == own or (THREADS / str(thread) / "comm").read_text().endswith(f":{own}\n"):
                os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), LOW_NICENESS))
                if priority is Priority.IDLE:
                    os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
