"""The tests that a change's edits can reach, by whole files. When in doubt, all of them."""

import posixpath
import re

from reviewer.change import Snapshot
from reviewer.checks.integrity.runs import Runs, functions
from reviewer.project import Project
from reviewer.testing import TestId

_MAY_SKIP = re.compile("skip|xfail|expectedFailure|todo", re.IGNORECASE)


def source_of(project: Project, side: Snapshot, test: TestId) -> str:
    """Empty for a test that is inherited or generated."""
    scope = project.outline(side, test.path).tests.get(test.names)
    return "\n".join(side.lines(test.path)[scope.lines[0] - 1 : scope.lines[-1]]) if scope else ""


def line_of(project: Project, side: Snapshot, test: TestId) -> int | None:
    scope = project.outline(side, test.path).tests.get(test.names)
    return scope.header.start if scope else None


def head_version(project: Project, test: TestId) -> TestId:
    """The id that a test of the base has on the head, if its file was moved."""
    return test.at(project.change.new_path(test.path) or test.path)


def base_tests_at_risk(project: Project) -> set[TestId] | None:
    """The base's test files whose failures the change could hide. None stands for all."""
    change, roles = project.change, project.roles
    chosen: set[str] = set()
    pending = {
        p
        for p in roles.changed
        if project.holds(p) or project.path.startswith(posixpath.dirname(p))
    }
    for file in map(change.by_new_path.get, pending):
        if file and roles.is_test(file.path) and project.rules.affects_other_tests(file):
            return None
    while pending:
        if not all(map(roles.is_test, pending)):
            return None
        chosen |= pending
        importers = roles.importers(change.base, [path for path in pending if path in change.base])
        pending = set(filter(roles.is_test_code, importers)) - chosen
    return {TestId(path) for path in (*chosen, *roles.embedded_tests) if path in change.base}


def newly_skipped(runs: Runs) -> set[TestId]:
    """The tests that pass on the base, and that the head skips or expects to fail."""
    project, change = runs.project, runs.project.change
    if not project.sources or (select := _may_skip(runs)) == set():
        return set()
    results = runs.head(select).results.values()
    skipped = [
        r.id for r in results if r.outcome in ("skipped", "xfailed") and r.path in change.base
    ]
    on_base = runs.on(change.base, functions(skipped)) if skipped else None
    if not on_base:
        return set()
    passed = filter(on_base.required("the skipped tests on the base").passes, on_base.results)
    return functions(passed)


def _may_skip(runs: Runs) -> set[TestId] | None:
    """For a review without the whole suite, such as a shard's: the test files to run."""
    project, change = runs.project, runs.project.change
    added = (line for file in project.changed_source for _, line in change.added_lines(file))
    if runs.whole_suite or any(map(_MAY_SKIP.search, added)):
        return None
    code = (path for path in change.head.files if project.is_code(path) and project.holds(path))
    tests = filter(project.roles.is_test_code, code)
    paths = [path for path in tests if _MAY_SKIP.search(change.head.text(path) or "")]
    return set(map(TestId, paths)) if all(map(project.roles.is_test, paths)) else None


def edited_head_tests(project: Project) -> set[TestId]:
    """The head's tests whose text is new, or their whole file if only the rest was edited."""
    change, found = project.change, set(map(TestId, project.roles.embedded_tests))
    for path in (f.new_path for f in project.files if f.new_path):
        if project.roles.is_test(path):
            old, new = (_bodies(project, side, path) for side in (change.base, change.head))
            edited = {TestId(path, *names) for names in new if new[names] != old.get(names)}
            found |= edited or {TestId(path)}
    return found


def new_tests(project: Project) -> list[TestId]:
    """The tests that the change wrote. Moved and renamed ones are not new."""
    change = project.change
    files = [file for file in project.files if project.roles.is_test(file.path)]
    old = [item for f in files for item in _bodies(project, change.base, f.old_path or "").items()]
    known = {names for names, _ in old}
    bodies = {body for _, (_, body) in old}
    return [
        TestId(file.path, *names)
        for file in files
        for names, (_, body) in _bodies(project, change.head, file.path).items()
        if names not in known and body not in bodies
    ]


def _bodies(project: Project, side: Snapshot, path: str) -> dict[tuple[str, ...], tuple[str, str]]:
    """Each test's decorators and header, and its body, without any spacing."""
    lines = side.lines(path)

    def text(start: int, stop: int) -> str:
        return "".join("".join(lines[start - 1 : stop - 1]).split())

    return {
        names: (text(test.lines.start, test.header.stop), text(test.header.stop, test.lines.stop))
        for names, test in project.outline(side, path).tests.items()
    }
