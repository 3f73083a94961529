"""Where a stage's results leave it. A stage can ask whether anyone wants them, and so spare the work."""

from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Demand = Callable[[], object]


class Outlet(Generic[Item]):
    def __init__(self) -> None:
        self._listeners: list[tuple[Callable[[Item], object], Demand | None]] = []

    def connect(self, listener: Callable[[Item], object], wants: Demand | None = None) -> None:
        """It is called while `wants` is true. Without that it gets whatever there is, and asks for nothing."""
        self._listeners.append((listener, wants))

    def is_wanted(self) -> bool:
        return any(wants and wants() for _, wants in self._listeners)

    def send(self, item: Item) -> None:
        for listener, wants in self._listeners:
            if wants is None or wants():
                listener(item)
