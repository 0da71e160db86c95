"""A pytest plugin that notes which of the project's functions a proof runs, and ends a hang."""

from __future__ import annotations

import os
import signal
import sys
import sysconfig
import threading
from typing import Any, Iterator

import pytest
from demur_events import JOB, emit  # type: ignore[import-not-found]

_ROOT = JOB["root"] + os.sep
_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_seen: set[Any] = set()
_running = False


def _ran(file: str, name: str) -> None:
    if (file, name) not in _seen:
        _seen.add((file, name))
        if file.startswith(_ROOT):
            emit("ran", path=file[len(_ROOT) :], name=name)


def _trace(frame: Any, event: str, argument: Any) -> None:
    _ran(frame.f_code.co_filename, frame.f_code.co_name)


def _audit(event: str, arguments: Any) -> None:
    # What a child does cannot be seen from here.
    if _running and event in ("subprocess.Popen", "os.fork", "os.system"):
        emit("spawned")
    elif _running and event == "open" and str(arguments[0]).endswith(".py"):
        frame: Any = sys._getframe(1)
        while frame and _is_standard(frame.f_code.co_filename):
            frame = frame.f_back
        path = os.path.abspath(arguments[0])
        if frame and path.startswith(_ROOT):
            emit("read", path=path[len(_ROOT) :], by=os.path.basename(frame.f_code.co_filename))


def _is_standard(file: str) -> bool:
    return file.startswith(_LIBRARY) and "-packages" not in file


def _hang(number: int, frame: Any) -> None:
    raise TimeoutError("the test did not finish")


def pytest_configure() -> None:
    sys.addaudithook(_audit)
    threading.settrace(_trace)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Iterator[None]:
    global _running
    _running = True
    signal.signal(signal.SIGALRM, _hang)
    signal.setitimer(signal.ITIMER_REAL, float(os.environ["DEMUR_TEST_SECONDS"]))
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)
    _running = False
    for module in list(sys.modules.values()):
        if type(module) is type(sys):
            _ran(str(module.__dict__.get("__file__")), "<module>")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call() -> Iterator[None]:
    sys.settrace(_trace)
    yield
    sys.settrace(None)


pytest_runtest_setup = pytest_runtest_call
