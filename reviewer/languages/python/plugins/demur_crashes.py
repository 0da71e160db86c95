"""An observer that reports an error in the project's code which a library caught.

A web framework turns a crash into a response with status 500, and each test then fails at its own
assertion. Tracing is slow, so only tests that have already failed are watched.
"""

from __future__ import annotations

import os
import sys
import threading
from traceback import walk_tb
from typing import Any

from demur_events import JOB, describe, emit  # type: ignore[import-not-found]

_ROOT = JOB["root"] + os.sep
_test = ""
_errors: list[BaseException] = []


def _is_ours(frame: Any) -> bool:
    file = frame.f_code.co_filename
    return bool(file.startswith(_ROOT) and "-packages" not in file)


def _watch(frame: Any, event: str, argument: Any) -> Any:
    if event == "exception":
        _errors[:] = [*_errors[-20:], argument[1]]
    # Libraries expect errors of special methods, such as `__getattr__`.
    elif event == "call" and (not _is_ours(frame) or frame.f_code.co_name.startswith("__")):
        return None
    frame.f_trace_lines = False
    return _watch


def _was_caught_by_a_library(error: BaseException) -> bool:
    """A framework's own errors, such as `Http404`, are how a view answers."""
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    test_file = os.path.abspath(_test.split("::")[0])
    is_plain = type(error).__module__ == "builtins" and isinstance(error, Exception)
    if not (frames and is_plain) or isinstance(error, (StopIteration, StopAsyncIteration)):
        return False
    in_test = any(frame.f_code.co_filename == test_file for frame in frames)
    return not in_test and not _is_ours(frames[0])


def test_started(test: str) -> None:
    global _test
    _test = test
    _errors.clear()
    threading.settrace(_watch)
    sys.settrace(_watch)


def test_finished() -> None:
    for error in list(filter(_was_caught_by_a_library, _errors))[-1:]:
        emit("caught", id=_test, outcome="failed", phase="call", **describe(error))
    _errors.clear()
