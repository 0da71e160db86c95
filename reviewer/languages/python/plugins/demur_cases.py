"""Selecting and recording the tests of a `unittest` suite, whichever program runs it.

Projects bring their own runner and result classes, so this hooks the loader and the suite, which
they all share. The runner discovers everything as usual, and the selection is applied afterwards.
"""

from __future__ import annotations

import fnmatch
import inspect
import itertools
import os
import sys
import traceback
import unittest
from typing import Any, Callable, Iterator

from demur_events import (  # type: ignore[import-not-found]
    JOB,
    emit,
    finish,
    is_selected,
    load_observers,
    may_hold_selected,
    notify,
    rank,
)
from demur_outcomes import Outcomes  # type: ignore[import-not-found]

NOT_STARTED, NO_TESTS = 4, 5
_PROJECT = os.getcwd()
_ignored: list[str] = []
_loader: Any = unittest.loader
_find_test_path = _loader.TestLoader._find_test_path
_make_failed_test = _loader._make_failed_test
_Suite: Any = unittest.TestSuite
_run_suite, _handle_module_fixture = _Suite.run, _Suite._handleModuleFixture


def _is_suite(test: Any) -> bool:
    return isinstance(test, unittest.BaseTestSuite)


def cases(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from cases(test) if _is_suite(test) else [test]


def _is_unloaded_module(test: Any) -> bool:
    """The loader makes a test of its own for a module that fails or skips on import."""
    return type(test).__module__ == "unittest.loader"


def _find_and_mark(loader: Any, path: str, pattern: str, *more: Any, **named: Any) -> Any:
    """Mark each test with the file that it was found through, as pytest's ids do."""
    if (path + os.sep).startswith(tuple(_ignored)):
        return None, False
    suite, recurse = _find_test_path(loader, path, pattern, *more, **named)
    for test in cases(suite or ()):
        files = [os.path.join(path, "__init__.py") if os.path.isdir(path) else path]
        if _is_unloaded_module(test):
            # When a package fails to load, so does every test module in it.
            files = [
                os.path.join(folder, name)
                for folder, _, names in os.walk(path)
                for name in sorted(fnmatch.filter(names, pattern))
            ] or files
        vars(test).setdefault("demur_files", files)
    return suite, recurse


def _keep_load_error(*arguments: Any) -> Any:
    """The loader keeps only the text of the error."""
    suite, message = _make_failed_test(*arguments)
    for test in suite:
        test.demur_error = sys.exc_info()[1]
    return suite, message


def _files(test: Any) -> list[str]:
    if hasattr(test, "demur_files"):
        return list(test.demur_files)
    # It was named on the command line, and not discovered.
    if _is_unloaded_module(test):
        frames = traceback.extract_tb(getattr(test.demur_error, "__traceback__", None))
        inside = [frame.filename for frame in frames if frame.name == "<module>"]
        return inside[:1] or [test._testMethodName]
    return [getattr(sys.modules.get(type(test).__module__), "__file__", None) or test.id()]


def _ids(test: Any) -> list[str]:
    """One id, unless the test stands for several modules that were not loaded."""
    if _is_unloaded_module(test):
        return [os.path.relpath(file, _PROJECT) for file in _files(test) if may_hold_selected(file)]
    method = getattr(test, "_testMethodName", "runTest")
    # Doctests and wrapped functions have no method of their own.
    name = f"{type(test).__name__}::{method}" if f".{method}" in test.id() else test.id()
    return [f"{os.path.relpath(_files(test)[0], _PROJECT)}::{name}"]


def _line(test: Any) -> int | None:
    try:
        code = inspect.unwrap(getattr(test, test._testMethodName)).__code__
    except (AttributeError, ValueError):
        return None
    return int(code.co_firstlineno) if code.co_filename in _files(test) else None


def _keep_selected(suite: Any) -> None:
    for inner in filter(_is_suite, suite):
        _keep_selected(inner)
    suite._tests = [test for test in suite if _is_suite(test) or _is_wanted(test)]


def _is_wanted(test: Any) -> bool:
    return bool(_ids(test) if _is_unloaded_module(test) else is_selected(_ids(test)[0]))


def _sort(suite: Any) -> None:
    def first_rank(part: Any) -> int:
        return min((rank(_ids(test)[0]) for test in cases([part])), default=0)

    for inner in filter(_is_suite, suite):
        _sort(inner)
    # Django runs the tests that roll back before those that empty the database. That must stay.
    groups = itertools.groupby(suite, lambda test: hasattr(test, "_rollback_atomics"))
    suite._tests = [test for _, group in groups for test in sorted(group, key=first_rank)]


class Recorder:
    def __init__(self, stop_at_failure: bool) -> None:
        self._stop_at_failure = stop_at_failure
        self._result: Any = None
        self._outcomes = Outcomes()
        self._in_test = False
        self.started, self.offered, self.selected = False, 0, 0

    def run_suite(self, suite: Any, result: Any, *arguments: Any, **named: Any) -> Any:
        if self._result is not None:
            # An inner suite, or one that a test runs for its own purposes.
            return _run_suite(suite, result, *arguments, **named)
        self._select(suite)
        self.started, self._result = True, result
        # A project's own --failfast must not let an old failure hide a new one.
        result.failfast = self._stop_at_failure
        self._outcomes.watch(result)
        try:
            _run_suite(suite, result, *arguments, **named)
            self._end_test()
        finally:
            self._result = None
        return result

    def before_test(self, suite: Any, test: Any, result: Any) -> None:
        """Called for every test, before the fixtures of its module and class are set up."""
        if result is self._result:
            self._end_test()
            ids = _ids(test)
            self._outcomes.begin(test, ids, _line(test), unloaded=_is_unloaded_module(test))
            if not _is_unloaded_module(test):
                self._in_test = True
                emit("started", id=ids[0])
                notify("test_started", ids[0])
        _handle_module_fixture(suite, test, result)

    def _end_test(self) -> None:
        if self._in_test:
            self._in_test = False
            notify("test_finished")
        self._outcomes.end()

    def _select(self, suite: Any) -> None:
        offered = [_ids(test)[0] for test in cases(suite) if not _is_unloaded_module(test)]
        self.offered += len(offered)
        _keep_selected(suite)
        if JOB["order"]:
            _sort(suite)
        tests = [_ids(test)[0] for test in cases(suite) if not _is_unloaded_module(test)]
        self.selected += len(tests)
        emit("offered", count=self.offered, files=sorted({t.split("::")[0] for t in offered}))
        emit("collected", tests=tests)
        notify("collected")


def record(program: Callable[[], Any], options: dict[str, Any]) -> int:
    """Run a program that runs a suite, and return an exit code with pytest's meanings."""
    recorder = Recorder(options["stop_at_failure"])
    _ignored.extend(os.path.abspath(folder) + os.sep for folder in options["ignored"])
    _loader.TestLoader._find_test_path = _find_and_mark
    _loader._make_failed_test = _keep_load_error
    _Suite.run = lambda *arguments, **named: recorder.run_suite(*arguments, **named)
    _Suite._handleModuleFixture = lambda *arguments: recorder.before_test(*arguments)
    load_observers()
    try:
        code = program()
    except SystemExit as ending:
        code = ending.code
        if isinstance(code, str):
            print(code, file=sys.stderr)
    except Exception:
        traceback.print_exc()
        code = 1
    if not recorder.started:
        print("The command ended before it ran a unittest suite.", file=sys.stderr)
        return NOT_STARTED
    finish()
    if not recorder.selected and code in (None, 0, NO_TESTS):
        return NO_TESTS
    return 1 if code else 0
