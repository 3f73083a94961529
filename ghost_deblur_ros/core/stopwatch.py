"""Times the stages of one frame."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def __call__(self, name: str, stage: Callable[..., Value], *arguments: Any) -> Value:
        start = time.perf_counter()
        value = stage(*arguments)
        self.seconds[name] = time.perf_counter() - start
        return value
