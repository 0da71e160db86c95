"""When a long measurement stops asking: its time is up, or its model is out of reach."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_PATIENCE = 3  # more than a pair, so that one case which a server refuses stops nothing
UNASKED = f"not asked, because {_PATIENCE} changes in a row got no reply at all"


def in_time(items: Iterable[T], minutes: float | None) -> Iterator[T]:
    """The first item, and then each that can be started within `minutes`."""
    started = time.monotonic()
    for item in items:
        yield item
        if minutes is not None and time.monotonic() - started >= minutes * 60:
            return


class Silence:
    """Without it, a wrong key or address would be tried a thousand times."""

    def __init__(self) -> None:
        self._run = 0

    @property
    def too_long(self) -> bool:
        return self._run >= _PATIENCE

    def note(self, *, silent: bool) -> None:
        if not self.too_long:
            self._run = self._run + 1 if silent else 0
