"""When a test run may start, and how long it may go without a result."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Lock

from reviewer.findings import Frozen
from reviewer.runners.results import TestRun
from reviewer.util.cache import cache_home
from reviewer.util.text import digest

_turn = Lock()
UNKNOWN_TEST_SECONDS = 60


class Profile(Frozen):
    """What the last whole run of a suite showed about it."""

    seconds: float
    start_up: float
    longest_wait: float
    uses_services: bool

    @classmethod
    def of(cls, run: TestRun) -> "Profile":
        return cls(
            seconds=run.seconds,
            start_up=run.start_up,
            longest_wait=run.longest_wait,
            uses_services=run.uses_services,
        )

    def patience(self, *, known_test: bool) -> float:
        """How long a run on other code may wait for one test before it counts as a hang."""
        seconds = round(10 + 5 * self.longest_wait)
        return seconds if known_test else max(seconds, UNKNOWN_TEST_SECONDS)


@contextmanager
def exclusive(checkout: Path, *, wait: bool = True) -> Iterator[bool]:
    """Keeps runs that may share a database from overlapping, also across reviews of a checkout.

    Without `wait`, it gives False if another run of this review has the turn.
    """
    from filelock import FileLock

    with ExitStack() as stack:
        if has_turn := _turn.acquire(blocking=wait):
            stack.callback(_turn.release)
            with suppress(OSError):
                stack.enter_context(FileLock(cache_home() / "locks" / digest(checkout)))
        yield has_turn
