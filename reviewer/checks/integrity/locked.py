"""Acceptance tests that the base's policy puts out of a change's reach."""

from collections.abc import Iterator

from reviewer.checks.integrity.rules import finding
from reviewer.checks.integrity.runs import Runs
from reviewer.checks.integrity.selection import line_of
from reviewer.findings import Finding
from reviewer.policy.schema import matches
from reviewer.project import Project
from reviewer.testing import TestId
from reviewer.util.text import some

_RAN = ("passed", "failed")


def locked_edits(project: Project) -> Iterator[Finding]:
    change = project.change
    for file in project.files:
        if not file.old_path or not matches(project.policy.locked, file.old_path):
            continue
        if file.new_path == file.old_path:
            message = "the change edits a file that the base's policy locks"
            line = min(file.added, default=None)
            yield finding("locked-edited", message, change.head, file.path, line)
        else:
            verb = "moves" if file.new_path else "removes"
            message = f"the change {verb} a file that the base's policy locks"
            yield finding("locked-edited", message, change.base, file.old_path, removed=True)


def locked_not_run(runs: Runs) -> Iterator[Finding]:
    """Locked tests that the base runs, pass or fail, and the head's suite skips or leaves out."""
    project, change = runs.project, runs.project.change
    modules = project.test_modules(change.base) if project.policy.locked else ()
    paths = [
        p for p in modules if matches(project.policy.locked, p) and p not in change.by_old_path
    ]
    if not paths:
        return
    head, tests_changed = runs.head(map(TestId, paths)), bool(project.roles.changed)
    ran = {test for test, result in head.results.items() if result.outcome in _RAN}
    if not tests_changed:
        skipped = {test.path for test in head.results.keys() - ran}
        if not (paths := [path for path in paths if path in skipped]):
            return
    base = runs.on(change.base, map(TestId, paths)).required("the locked tests on the base")
    expected = [t for t, result in base.results.items() if t.name and result.outcome in _RAN]
    # A module that cannot be loaded until the feature exists has only its text to go by.
    for path in paths:
        if TestId(path) in base.failed:
            expected += [TestId(path, *names) for names in project.outline(change.head, path).tests]
    lost = []
    for test in expected:
        result = head.of(test)
        # With the tests untouched, only the code can have changed the ids of a test's cases.
        is_dropped = tests_changed and test.case and test not in head.results
        if not result or result.outcome not in _RAN or (is_dropped and result.phase != "collect"):
            lost.append(test)
    for path in paths:
        if tests := [test for test in lost if test.path == path]:
            line = line_of(project, change.head, tests[0])
            names = some([test.name for test in tests])
            message = f"the base's policy locks {names}, which the change skips or deselects"
            yield finding("locked-not-run", message, change.head, path, line)
