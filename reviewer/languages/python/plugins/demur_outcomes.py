"""Turning the calls that a `unittest` result receives into one result event for each test."""

from __future__ import annotations

import traceback
import unittest
from time import perf_counter
from typing import Any, Callable

from demur_events import describe, emit, shorten  # type: ignore[import-not-found]

_PHASES = {
    **dict.fromkeys(("_callSetUp", "_pre_setup"), "setup"),
    **dict.fromkeys(("_callTearDown", "_callCleanup", "_post_teardown"), "teardown"),
}
_Fields = Any


def _failure(test: Any, error: Any) -> _Fields:
    functions = (frame.f_code.co_name for frame, _ in traceback.walk_tb(error[2]))
    phase = next((_PHASES[name] for name in functions if name in _PHASES), "call")
    fields = describe(error[1])
    text = unittest.TestResult()._exc_info_to_string(error, test)  # type: ignore[attr-defined]
    return {**fields, "outcome": "failed", "phase": phase, "detail": shorten(text, 4000)}


def _is_fixture(test: Any) -> bool:
    """The suite reports a class's or module's fixture as `setUpClass (module.Class)`."""
    return type(test).__name__ == "_ErrorHolder"


class Outcomes:
    def __init__(self) -> None:
        self._test: Any = None
        self._ids: list[str] = []
        self._previous_ids: list[str] = []
        self._fixtures: dict[str, _Fields] = {}

    def watch(self, result: Any) -> None:
        handlers: dict[str, Callable[..., None]] = {
            "addSuccess": lambda test: self._add(test, {"outcome": "passed"}),
            "addError": self._add_failure,
            "addFailure": self._add_failure,
            "addSkip": self._add_skip,
            "addSubTest": self._add_subtest,
            "addExpectedFailure": lambda test, _: self._add(test, {"outcome": "xfailed"}),
            "addUnexpectedSuccess": self._add_unexpected_success,
        }
        for name, handler in handlers.items():
            if hasattr(result, name):
                setattr(result, name, _both(handler, getattr(result, name)))

    def begin(self, test: Any, ids: list[str], line: int | None, unloaded: bool) -> None:
        self._test, self._previous_ids, self._ids = test, self._ids, ids
        self._line, self._unloaded, self._began = line, unloaded, perf_counter()
        self._reports: list[_Fields] = []
        self._skipped_subtest: _Fields = None
        self._passed_subtest = False

    def end(self) -> None:
        """A test that reported nothing gets no result, which makes the run incomplete."""
        test, self._test = self._test, None
        if test is None:
            return
        kind = type(test)
        owners = (kind.__module__, f"{kind.__module__}.{kind.__qualname__}")
        fixtures = [self._fixtures[owner] for owner in owners if owner in self._fixtures]
        reports = self._reports or fixtures
        if not reports and self._skipped_subtest:
            # unittest reports nothing for a test that skipped one of its subtests.
            reports = [{"outcome": "passed"} if self._passed_subtest else self._skipped_subtest]
        failures = [report for report in reports if report["outcome"] == "failed"]
        if not reports:
            return
        fields = {"phase": "call", **(_merge(failures) if failures else reports[0])}
        if self._unloaded:
            fields["phase"] = "collect"
        seconds = max(0.0, perf_counter() - self._began)
        for test_id in self._ids:
            emit("result", id=test_id, line=self._line, seconds=seconds, **fields)

    def _add(self, test: Any, fields: _Fields) -> None:
        if not _is_fixture(test):
            self._reports.append(fields)
            return
        fixture, _, owner = test.id().rstrip(")").partition(" (")
        if fixture.startswith("setUp"):
            self._fixtures.setdefault(owner, {**fields, "phase": "setup"})
        elif fields["outcome"] == "failed":
            # A module is torn down only once the next module's first test has begun.
            is_current = owner == type(self._test).__module__ or fixture == "tearDownClass"
            if is_current:
                self._reports.append({**fields, "phase": "teardown"})
            else:
                emit("result", id=self._previous_ids[0], **{**fields, "phase": "teardown"})

    def _add_failure(self, test: Any, error: Any) -> None:
        cause = vars(test).get("demur_error")
        if cause is not None:
            error = type(cause), cause, cause.__traceback__
        self._add(test, _failure(test, error))

    def _add_skip(self, test: Any, reason: str) -> None:
        fields = {"outcome": "skipped", "message": f"Skipped: {reason}"}
        if type(test).__name__ == "_SubTest":
            self._skipped_subtest = fields
        else:
            self._add(test, fields)

    def _add_subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error is None:
            self._passed_subtest = True
        else:
            self._add(test, {**_failure(test, error), "subtest": subtest._subDescription()})

    def _add_unexpected_success(self, test: Any) -> None:
        message = "it passes, but is marked as an expected failure"
        self._add(test, {"outcome": "failed", "message": message})


def _merge(failures: list[_Fields]) -> _Fields:
    """The first failure. It names every failed subtest, so that one more is a different failure."""
    subtests = [failure.pop("subtest") for failure in failures if "subtest" in failure]
    if not subtests:
        return failures[0]
    headline, newline, rest = failures[0]["message"].partition("\n")
    named = shorten(", ".join(subtests), 600).replace("\n", " ")
    counted = "subtest" if len(subtests) == 1 else f"{len(subtests)} subtests:"
    return {**failures[0], "message": f"{headline}, in {counted} {named}{newline}{rest}"}


def _both(first: Callable[..., None], second: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **named: Any) -> Any:
        first(*arguments, *named.values())
        return second(*arguments, **named)

    return call
