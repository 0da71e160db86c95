"""An observer that reports the tests, in some files, that call none of the project's source.

It watches a test only until the first such call, so it costs little.
"""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

from demur_events import JOB, emit  # type: ignore[import-not-found]

SETTINGS = JOB["observers"][__name__]
_ROOT = JOB["root"] + os.sep
_TEST_CODE = {os.path.join(_ROOT, path) for path in SETTINGS["test_code"]}
_idle = ""


def _is_source(names: Any) -> bool:
    file = names.get("__file__")
    is_inside = isinstance(file, str) and file.startswith(_ROOT) and "-packages" not in file
    return is_inside and file not in _TEST_CODE


def _watch(frame: Any, event: str, argument: Any) -> None:
    global _idle
    if not _idle:
        sys.setprofile(None)
    elif event == "call":
        code = frame.f_code
        # A library's method counts on one of the project's classes, such as a pydantic model.
        first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        owner = first if issubclass(type(first), type) else type(first)
        name = type.__dict__["__dict__"].__get__(owner).get("__module__")  # past any metaclass
        module = sys.modules.get(name) if isinstance(name, str) else None
        if _is_source(frame.f_globals) or (type(module) is type(sys) and _is_source(vars(module))):
            _idle = ""


def test_started(test: str) -> None:
    global _idle
    if test.split("::")[0] in SETTINGS["files"] and sys.getprofile() is None:
        _idle = test
        threading.setprofile(_watch)
        sys.setprofile(_watch)


def test_finished() -> None:
    global _idle
    test, _idle = _idle, ""
    if test:
        emit("idle", id=test)
