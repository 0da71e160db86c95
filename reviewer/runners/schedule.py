"""When a test run may start, and how long it may go without a result."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from time import monotonic

from reviewer.errors import StepError
from reviewer.execution import Host
from reviewer.findings import Frozen
from reviewer.runners.results import TestRun
from reviewer.util.cache import cache_folder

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
def exclusive(host: Host, repository: str, seconds: float, *, wait: bool = True) -> Iterator[bool]:
    """Keeps runs that may share a database or a port from overlapping, also across reviews.

    Without `wait`, it gives False if another run of this review has the turn.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        if has_turn := _turn.acquire(blocking=wait):
            stack.callback(_turn.release)
            lock, deadline = FileLock(cache_folder("locks") / repository), monotonic() + seconds
            while not lock.is_locked:
                host.processes.refuse_if_stopped()
                try:
                    stack.enter_context(lock.acquire(timeout=0.2))
                except Timeout:
                    if monotonic() > deadline:
                        cause = f"another review of this repository ran tests for {seconds:g} s"
                        raise StepError(cause, "end or resume that review") from None
                except OSError:
                    break  # there is no cache to hold the lock
        yield has_turn
