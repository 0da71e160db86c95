"""Test runs as the integrity check reads them: an outcome for every test, whatever went wrong."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import Any

from reviewer.change import Snapshot
from reviewer.errors import StepError
from reviewer.project import Project
from reviewer.runners import RunOptions, TestId, TestResult, TestRun

_MOST_RESTARTS = 3
_ERROR_LINE = re.compile(r"\b(\w+(?:Error|Exception))\b: .*")


class Outcomes:
    def __init__(
        self,
        results: dict[TestId, TestResult],
        problem: str | None = None,
        events: Iterable[dict[str, Any]] = (),
    ) -> None:
        self.results, self.problem, self.events = results, problem, tuple(events)
        self.failed = {t: r for t, r in results.items() if r.outcome == "failed"}
        self.unloaded = [result for result in results.values() if result.phase == "collect"]
        self.cases: dict[TestId, list[TestResult]] = defaultdict(list)
        for result in results.values():
            self.cases[result.id.function].append(result)

    def of(self, test: TestId) -> TestResult | None:
        """The test's own result, else its function's, else that of the file that did not load.

        A case's id can be random or drawn from the code, so that no other run has it.
        """
        if test in self.results:
            return self.results[test]
        if cases := self.cases.get(test.function):
            return next((case for case in cases if case.outcome == "failed"), cases[0])
        return next((result for result in self.unloaded if result.id.covers(test)), None)

    def passes(self, test: TestId) -> bool:
        return (result := self.of(test)) is not None and result.outcome == "passed"

    def fails(self, test: TestId) -> bool:
        return (result := self.of(test)) is not None and result.outcome == "failed"

    def required(self, what: str) -> "Outcomes":
        """For a run whose silence would be read as good news."""
        if self.problem:
            raise StepError(f"with {what}, {self.problem}")
        return self


def run_tests(
    project: Project,
    snapshot: Snapshot,
    select: Iterable[str] | None,
    observers: Mapping[str, Mapping[str, object]] | None = None,
    attempt: int = 1,
    *,
    outcomes_only: bool = False,
) -> Outcomes:
    """A test in which the runner dies or hangs has failed, and the run goes on without it."""
    options = RunOptions(observers=observers or {}, attempt=attempt, outcomes_only=outcomes_only)
    results: dict[TestId, TestResult] = {}
    events: list[dict[str, Any]] = []
    for _ in range(1 + _MOST_RESTARTS):
        run = project.tests.run(snapshot, select=select, options=options)
        results |= run.results
        events += run.events
        if run.exit == "not-started" and not results:
            return Outcomes({TestId(project.path): _could_not_start(project, run)})
        stopped = run.last_started
        if not run.problem or not stopped or stopped in results:
            break
        message = f"{run.runner} {run.process.ending} in this test"
        results[stopped] = TestResult(id=stopped, outcome="failed", phase="call", message=message)
        if not (select := [test for test in run.collected if test not in results]):
            return Outcomes(results, events=events)
    return Outcomes(results, run.problem, events)


def _could_not_start(project: Project, run: TestRun) -> TestResult:
    errors = list(_ERROR_LINE.finditer(run.process.output))
    return TestResult(
        id=TestId(project.path),
        outcome="failed",
        phase="collect",
        message=errors[-1][0] if errors else run.problem or "",
        raised=(errors[-1][1],) if errors else (),
    )


def run_head(project: Project, select: Iterable[str] | None, *, early: bool = False) -> Outcomes:
    """The head's own tests: the whole suite if this review runs it anyway, else only these.

    With `early`, it is enough that these all pass on their own while the suite is still running.
    That one fails is left to the suite, since a test may fail only when it is picked out.
    """
    tests = project.tests
    if early and select is not None and tests.can_overtake_suite:
        run = tests.run(project.change.head, select=select)
        if run.passed and not run.failed and not run.problem:
            return Outcomes(run.results)
    if select is None or tests.whole_suite_is_wanted:
        run = tests.suite()
    else:
        run = tests.run(project.change.head, select=select)
    return Outcomes(run.results, run.problem).required("the change's own tests")


def functions(tests: Iterable[TestId]) -> set[TestId]:
    """A selection that holds these tests, even if their cases have other ids next time."""
    return {test.function for test in tests}


def is_selected(test: TestId, select: Set[str] | None) -> bool:
    names = test.function.name.split("::")
    wider = (TestId.of(test.path, *names[:end]) for end in range(len(names) + 1))
    return select is None or not select.isdisjoint(wider)
