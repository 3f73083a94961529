"""What every part of the benchmark shares."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

WARM_UP = 2
ENOUGH_SECONDS = 3.0
LEAST_RUNS = 3


@dataclass(frozen=True)
class Plan:
    device: str
    runs: int
    baseline: Path | None = None


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = "ms"


def median_ms(work: Callable[[Any], object], inputs: Sequence[Any], runs: int, warm_up: int = WARM_UP) -> float:
    """Stays on each input for a while, as a camera does. Slow work gets fewer runs."""
    seconds: list[float] = []
    for each in inputs:
        for _ in range(warm_up):
            work(each)
        for _ in range(-(-runs // len(inputs))):
            start = time.perf_counter()
            work(each)
            seconds.append(time.perf_counter() - start)
            if len(seconds) >= LEAST_RUNS and sum(seconds) > ENOUGH_SECONDS:
                return 1000 * float(np.median(seconds))
    return 1000 * float(np.median(seconds))
