"""The base's tests on the head's code: which of them fail while the head's own suite is silent."""

from dataclasses import dataclass, field

from reviewer.change import Snapshot
from reviewer.checks.integrity.names import NameDiff
from reviewer.checks.integrity.runs import Outcomes, functions, run_head, run_tests
from reviewer.project import Project
from reviewer.runners import TestId, TestResult

Failures = dict[TestId, TestResult]


@dataclass
class BaseTests:
    """Some of the base's tests, run on the head's code."""

    project: Project
    names: NameDiff
    test_side: set[str]
    """The changed paths that go with the tests."""
    select: set[str] | None
    broken: Failures = field(default_factory=dict)
    """Hidden failures of tests that pass on the base."""
    already_red: Failures = field(default_factory=dict)
    """Hidden failures of tests that fail on the base too."""

    def combine(self, *, tests: Snapshot, code: Snapshot) -> Snapshot:
        files = self.project.test_files
        combined = files.combine(tests=tests, code=code)
        combined = combined.with_paths_from(code, files.changed - self.test_side)
        return combined.with_paths_from(tests, self.test_side)

    def run(self, select: set[str] | None, attempt: int = 1) -> Outcomes:
        project, change = self.project, self.project.change
        snapshot = self.combine(tests=change.base, code=change.head)
        run = run_tests(project, snapshot, select, self.names.observer(), attempt)
        return run.required("the base's tests on this code")

    def run_on_base(self, select: set[str] | None) -> Outcomes:
        run = run_tests(self.project, self.project.change.base, select)
        return run.required("the base's tests on the base")

    def find_hidden(self, run: Outcomes, *, skips_count: bool) -> None:
        """`skips_count` is for a change whose code can make a test skip."""
        suspects = {
            test: result
            for test, result in run.results.items()
            if result.outcome == "failed" or (skips_count and result.outcome != "passed")
        }
        if not (suspects := self._not_shown(suspects, run)):
            return
        base = self.run_on_base(self._selection_for(suspects))
        red = {test for test in suspects if test.name and base.fails(test)}
        for test, result in suspects.items():
            if result.phase == "collect":
                self._add_unloaded(result, base)
            elif base.passes(test):
                self.broken[test] = result
        if red:
            # A test that relies on earlier ones fails whenever it is picked out alone.
            wider = None if self.select is None else {test.path for test in red}
            run, base = self.run(wider), self.run_on_base(wider)
            for test in (test for test in sorted(red) if not run.passes(test)):
                (self.broken if base.passes(test) else self.already_red)[test] = suspects[test]
        self.broken = self._not_shown(self.broken, run)

    def _selection_for(self, suspects: Failures) -> set[str]:
        wanted: set[str] = {*functions(t for t, r in suspects.items() if r.phase != "collect")}
        modules = filter(self.project.test_files.is_module, self.project.change.base.files)
        everything = self.select or set(modules)
        for part in (test for test, result in suspects.items() if result.phase == "collect"):
            wanted |= set(filter(part.covers, everything)) or {part}
        return wanted

    def _add_unloaded(self, failure: TestResult, base: Outcomes) -> None:
        """A file that does not load fails each test in it."""
        for test, result in base.results.items():
            if failure.id.covers(test) and result.outcome == "passed":
                self.broken[test] = failure
            elif failure.id.covers(test) and result.outcome == "failed":
                self.already_red[test] = failure

    def _not_shown(self, failures: Failures, run: Outcomes) -> Failures:
        """A failure that the head's suite has too, under any name, is the tests check's."""
        if not failures:
            return {}
        change, files = self.project.change, self.project.test_files
        paths = {change.new_path(test.path) or test.path for test in failures}
        paths |= set(filter(files.is_module, files.changed))
        left = self._not_in(run_head(self.project, paths, early=True), failures, run)
        if len(left) == len(failures):
            return left
        # A test may fail only when its file is picked out, and the suite would then be silent.
        return self._not_in(run_head(self.project, None), failures, run)

    def _not_in(self, head: Outcomes, failures: Failures, run: Outcomes) -> Failures:
        files = self.project.test_files
        failing = functions(failures)
        renamed = [
            result
            for test, result in head.failed.items()
            if test not in run.results and (test.path in files.changed or test.function in failing)
        ]
        signs = {sign for r in renamed for sign in (r.id.function_name, r.message) if sign}
        unloaded = [result.id for result in head.unloaded if result.outcome == "failed"]
        return {
            test: result
            for test, result in failures.items()
            if test not in head.failed
            and not any(part.covers(test) for part in unloaded)
            and signs.isdisjoint([test.function_name, result.message])
        }
