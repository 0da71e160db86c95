"""A pytest plugin that reports each check a test makes, and the call into the code before it.

The tests' source has been rewritten so that every check runs inside `Watch`.
"""

from __future__ import annotations

import builtins
import sys
import zlib
from collections import Counter
from typing import Any, Iterator

import pytest
from demur_events import JOB as RUN  # type: ignore[import-not-found]
from demur_events import emit
from demur_missing import JOB, TEST_FILES  # type: ignore[import-not-found]

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_VALUES = ("datetime", "decimal", "fractions", "uuid")
_SEQUENCES = (list, tuple, set, frozenset)
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_ROOT = RUN["root"] + "/"
_MOST_PASSES, _MOST_FAILURES = 300, 30


def _text(value: Any) -> str:
    text = repr(value) if not isinstance(value, int) or abs(value) < 10**200 else hex(value)
    return text if len(text) <= 300 else f"{text[:280]}...{zlib.crc32(ascii(text).encode()):x}"


def _leaves(value: Any, depth: int = 4) -> list[str]:
    """The plain values inside an argument, found without running any of its code."""
    kind = type(value)
    if kind in _SCALARS or kind.__module__ in _VALUES:
        return [_text(value)]
    if issubclass(kind, dict):
        parts = [part for item in list(dict.items(value))[:30] for part in item]
    elif issubclass(kind, _SEQUENCES):
        base = next(base for base in _SEQUENCES if issubclass(kind, base))
        parts = [part for _, part in zip(range(30), base.__iter__(value))]
    else:
        try:
            parts = (
                [] if callable(value) else [*object.__getattribute__(value, "__dict__").values()]
            )
        except AttributeError:
            parts = []
    return [leaf for part in parts[:60] for leaf in _leaves(part, depth - 1)][:60] if depth else []


def _is_plain(value: Any, depth: int = 4) -> bool:
    if type(value) in (dict, *_SEQUENCES) and depth and len(value) < 1000:
        parts = value.items() if isinstance(value, dict) else value
        return all(_is_plain(part, depth - 1) for part in parts)
    return type(value) in _SCALARS


class _Test:
    def __init__(self, name: str) -> None:
        self.name = name
        self.call: dict[str, Any] = {}
        self.call_is_fresh = False
        self.inside: Any = None
        self.turns: Counter[Any] = Counter()
        self.in_flight: list[tuple[BaseException, dict[str, Any]]] = []
        self.failures = 0

    def profile(self, frame: Any, event: str, _: Any) -> None:
        if self.inside is not None:
            if event == "return" and frame is self.inside:
                self.inside = None
        elif event == "call":
            file = frame.f_code.co_filename
            if file.startswith(_ROOT) and file not in TEST_FILES and "-packages/" not in file:
                self.inside = frame
                self._entered(frame)

    def _entered(self, frame: Any) -> None:
        code = frame.f_code
        builds = code.co_name in _CONSTRUCTORS
        # Operators also run while a failure is explained, and constructors build expectations.
        if code.co_name.startswith(("<", "__")) and not builds and code.co_name != "__call__":
            return
        if builds and self.call_is_fresh:
            return
        count = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & 12).count("1")
        given = [frame.f_locals.get(name) for name in code.co_varnames[:count]]
        self.call = {"function": code.co_name, "inputs": _leaves(given, 5)}
        self.call_is_fresh = not builds

    def broke(self, error: BaseException) -> None:
        """Report a failure that nothing in the test caught."""
        checks = [check for raised, check in self.in_flight if raised is error]
        frames, link = [], error.__traceback__
        while link is not None:
            if link.tb_frame.f_code.co_filename.startswith(_ROOT):
                frames.append([link.tb_frame.f_code.co_filename[len(_ROOT) :], link.tb_lineno])
            link = link.tb_next
        try:
            message = f"{type(error).__name__}: {error}"[:1500]
        except Exception:
            message = type(error).__name__
        for check in checks or [{"test": self.name, **self.call}]:
            emit("check", **check, error=message, frames=frames[-20:])
        self.in_flight.clear()
        self.failures += 1


_test = _Test("")


class Watch:
    def __init__(self, line: int, go_on: bool, names: list[str]) -> None:
        self._line, self._go_on, self._names = line, go_on, names

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> bool:
        frame = sys._getframe(1)
        path = frame.f_code.co_filename[len(_ROOT) :]
        _test.turns[path, self._line] += 1
        turn = _test.turns[path, self._line]
        _test.call_is_fresh = False
        if error is None and turn > _MOST_PASSES:
            return False
        scope = {**frame.f_globals, **frame.f_locals}
        values = {n: _text(scope[n]) for n in self._names if n in scope and _is_plain(scope[n])}
        check = {"test": _test.name, "path": path, "line": self._line, "turn": turn}
        check.update(_test.call, values=values)
        if error is None:
            emit("check", **check)
            return False
        _test.in_flight.append((error, check))
        # Going on shows every failure in a test, so that one cannot stand in front of another.
        is_failure = isinstance(error, (Exception, pytest.fail.Exception))
        if self._go_on and is_failure and _test.failures < _MOST_FAILURES:
            _test.broke(error)
            return True
        return False


builtins.__dict__["__demur_watch__"] = Watch


def pytest_collection_modifyitems(items: list[Any]) -> None:
    for item in items if JOB["unskip"] else ():
        for node in item.listchain():
            marks = node.own_markers
            marks[:] = [mark for mark in marks if mark.name not in ("skipif", "xfail")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    global _test
    _test = _Test(item.nodeid)
    sys.setprofile(_test.profile)
    yield
    sys.setprofile(None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Iterator[None]:
    report = (yield).get_result()  # type: ignore[attr-defined]
    if call.excinfo is not None and report.failed:
        _test.broke(call.excinfo.value)
