"""A pytest plugin that notes which of the project's functions a proof runs, and ends a hang."""

from __future__ import annotations

import os
import signal
import sys
import threading
from typing import Any, Iterator

import pytest
from demur_events import JOB, emit  # type: ignore[import-not-found]

_ROOT = JOB["root"] + os.sep
_seen: set[Any] = set()
_running = False


def _profile(frame: Any, event: str, argument: Any) -> None:
    code = frame.f_code
    if event == "call" and (code.co_filename, code.co_name, _running) not in _seen:
        _seen.add((code.co_filename, code.co_name, _running))
        if code.co_filename.startswith(_ROOT):
            path = code.co_filename[len(_ROOT) :]
            emit("ran", path=path, name=code.co_name if _running else "<module>")


def _audit(event: str, arguments: Any) -> None:
    # What a child does cannot be seen from here.
    if _running and event in ("subprocess.Popen", "os.fork", "os.system"):
        emit("spawned")


def _hang(number: int, frame: Any) -> None:
    raise TimeoutError("the test did not finish")


# From the start, because a conftest.py may be what first imports the project.
sys.addaudithook(_audit)
sys.setprofile(_profile)
threading.setprofile(_profile)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Iterator[None]:
    global _running
    _running = True
    sys.setprofile(_profile)  # a RecursionError switches it off
    signal.signal(signal.SIGALRM, _hang)
    signal.setitimer(signal.ITIMER_REAL, float(os.environ["DEMUR_TEST_SECONDS"]))
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)
    _running = False
