"""An observer that notes which of the project's functions a test runs, and ends a proof's hang."""

from __future__ import annotations

import contextlib
import io
import os
import signal
import sys
import sysconfig
import threading
import traceback
from typing import Any

from demur_events import JOB, emit  # type: ignore[import-not-found]

_ROOT = JOB["root"] + os.sep
_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_LONGEST_OUTPUT = 500_000
_seen: set[Any] = set()
_running = False


def _ran(file: str, name: str) -> None:
    if (file, name) not in _seen:
        _seen.add((file, name))
        if file.startswith(_ROOT):
            emit("called", path=file[len(_ROOT) :], name="" if name == "<module>" else name)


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
        reader = frame and os.path.basename(frame.f_code.co_filename)
        if reader == os.path.basename(JOB["model_test"] or "") and path.startswith(_ROOT):
            emit("read", path=path[len(_ROOT) :])


def _is_standard(file: str) -> bool:
    return file.startswith(_LIBRARY) and "-packages" not in file


def _hang(number: int, frame: Any) -> None:
    raise TimeoutError("the test did not finish")


def run_script(source: str) -> None:
    """Run a model's script, and report what it prints."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            exec(compile(source, "script.py", "exec"), {"__name__": "__main__"})
        except BaseException as error:
            frames = error.__traceback__ and error.__traceback__.tb_next
            traceback.print_exception(type(error), error, frames)
    # Both sides are compared before anything is shortened for the model.
    text, cut = output.getvalue()[:_LONGEST_OUTPUT], output.tell() > _LONGEST_OUTPUT
    emit("printed", text=text + "\n[the rest was not kept or compared]" * cut)


def test_started(test: str) -> None:
    global _running
    _running = True
    if JOB["model_test"]:
        signal.signal(signal.SIGALRM, _hang)
        signal.setitimer(signal.ITIMER_REAL, JOB["observers"][__name__]["seconds"])
    sys.settrace(_trace)


def test_finished() -> None:
    global _running
    sys.settrace(None)
    signal.setitimer(signal.ITIMER_REAL, 0)
    _running = False
    for module in list(sys.modules.values()):
        if type(module) is type(sys):
            _ran(str(module.__dict__.get("__file__")), "<module>")


sys.addaudithook(_audit)
threading.settrace(_trace)
emit("watching", what="calls")
