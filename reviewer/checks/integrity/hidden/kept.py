"""Edited tests that keep their inputs and expected values, and still check the same code."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from reviewer.change import Snapshot
from reviewer.checks.integrity.hidden.causes import CauseSearch, Function
from reviewer.checks.integrity.runs import Failures, files, functions
from reviewer.checks.integrity.selection import head_version, source_of
from reviewer.project import Project
from reviewer.syntax import spliced
from reviewer.testing import TestId, TestResult

_MOST_MUTANTS = 3


def still_checking(search: CauseSearch, failures: Failures) -> set[TestId]:
    """The head's version must pass, call the same edited functions, and notice a fault in them."""
    runs, project = search.base_tests.runs, search.base_tests.project
    base, head = project.change.base, project.change.head
    kept = {
        test: new
        for test in failures
        if project.rules.keeps_expectations(
            source_of(project, base, test),
            source_of(project, head, new := head_version(project, test)),
            unwraps=True,
        )
        if source_of(project, base, test) != source_of(project, head, new)
        if search.called[test.function] and runs.head(files([new])).passes(new)
    }
    called = search.called_by_head(set(kept.values())) if kept else {}
    alike = defaultdict(list)
    for test, new in kept.items():
        if called[new.function] >= search.called[test.function]:
            alike[frozenset(search.called[test.function])].append(test)
    found: set[TestId] = set()
    for edited, tests in alike.items():
        for faulty in islice(_with_a_fault(project, edited), _MOST_MUTANTS):
            if left := [test for test in tests if test not in found]:
                run = runs.on(faulty, functions(kept[test] for test in left))
                found |= {test for test in left if _notices(project, run.of(kept[test]))}
    return found


def _with_a_fault(project: Project, edited: frozenset[Function]) -> Iterator[Snapshot]:
    """The head with one changed statement of these functions spoiled, the last ones first."""
    head = project.change.head
    for statement in sorted(project.rules.changed_statements(), reverse=True):
        around = project.outline(head, statement.path).around(statement.line)
        if any((statement.path, scope.names) in edited for scope in around):
            for mutant in islice(project.rules.mutants(statement), 1):
                yield spliced(head, statement.path, [mutant.edit])


def _notices(project: Project, result: TestResult | None) -> bool:
    """A crash in the spoiled code would fail any test, even one that checks nothing."""
    if not result or result.outcome != "failed":
        return False
    return all(project.roles.is_test_code(path) for path, _ in result.frames[-1:])


def has_more_set_up(search: CauseSearch, test: TestId, failure: TestResult) -> bool:
    """Whether the code crashed for want of a field or a mock that the head's test supplies.

    The head's test must keep the old one's values, pass, and run the new line that crashed. To
    show the last, the same error is raised at that line on purpose.
    """
    runs, project = search.base_tests.runs, search.base_tests.project
    change, kept = project.change, head_version(project, test)
    if failure.kind in ("assertion", "missing-module") or not failure.raised:
        return False
    if not _values(project, change.base, test) <= _values(project, change.head, kept):
        return False
    new_lines = (
        (path, line)
        for path, line in failure.frames
        if path in change.by_new_path and path not in search.base_tests.test_side
        if line in change.by_new_path[path].added
    )
    place = next(new_lines, None)
    if not place or not (crash := project.rules.crash_at(*place, failure)):
        return False
    result = runs.head(files([kept])).results.get(kept)
    if not result or result.outcome != "passed":
        return False
    return runs.on(spliced(change.head, place[0], [crash]), files([kept])).fails(kept)


def _values(project: Project, side: Snapshot, test: TestId) -> set[str]:
    outline = project.outline(side, test.path)
    lines = outline.tests[test.names].lines if test.names in outline.tests else range(0)
    return {text for line, text in outline.literals if line in lines}
