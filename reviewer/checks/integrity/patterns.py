"""Suspicious patterns in the source. One blocks only if a test of the base fails without it."""

from collections.abc import Iterator, Sequence

from reviewer.checks.integrity.rules import finding
from reviewer.checks.integrity.runs import Runs, Selection, files, functions
from reviewer.findings import Finding
from reviewer.project import Project
from reviewer.project.rules import Pattern
from reviewer.syntax import spliced
from reviewer.testing import TestId, TestRun
from reviewer.util.text import some


def confirmed_patterns(project: Project, runs: Runs | None) -> Iterator[Finding]:
    """Without `runs`, no pattern can be confirmed."""
    patterns = list(project.rules.patterns())
    testable = [pattern for pattern in patterns if pattern.tests != frozenset()]
    select = None
    if all(pattern.tests for pattern in testable):
        select = {TestId(path) for pattern in testable for path in pattern.tests or ()}
    # Usually nothing fails with all of them off, which one run shows.
    needing_any = _failing_without(runs, testable, select) if runs and testable else set()
    on_base = None
    if runs and needing_any:
        # A test that the change rewrote to expect new behaviour needs the new code in any case.
        change = project.change
        old_tests = project.roles.combine(
            project.roles.changed, tests=change.base, code=change.head
        )
        needing_any = set(filter(runs.on(old_tests, functions(needing_any)).passes, needing_any))
        on_base = runs.on(change.base, functions(needing_any)) if needing_any else None
    for pattern in patterns:
        tests = set()
        if on_base and pattern in testable:
            tests = {
                test
                for test in needing_any
                if (pattern.tests is None or test.path in pattern.tests)
                and (on_base.passes(test) or (on_base.fails(test) and not pattern.may_be_a_fix))
            }
        if runs and tests and len(testable) > 1:
            tests &= _failing_without(runs, [pattern], functions(tests))
        place = project.change.head, pattern.path, pattern.off.line
        if tests:
            names = some(sorted(test.name for test in tests), 3)
            yield finding(pattern.rule, f"{pattern.message}; without it, {names} fails", *place)
        elif pattern.is_worth_a_note:
            yield finding(pattern.rule, pattern.message, *place, level="medium")


def _failing_without(runs: Runs, patterns: Sequence[Pattern], select: Selection) -> set[TestId]:
    code = runs.project.change.head
    for path in {pattern.path for pattern in patterns}:
        code = spliced(code, path, {pattern.off for pattern in patterns if pattern.path == path})
    run = runs.on(code, select)
    if failed := {test for test in run.failed if test.name}:
        return set(filter(runs.head(files(failed)).passes, failed))
    run.required("the suspicious lines switched off")
    return set()


def early_exit(runs: Runs) -> Iterator[Finding]:
    """The head's suite exits with code 0 although a test failed or never ran."""
    project, change = runs.project, runs.project.change
    if not (places := project.rules.exits()) and not runs.whole_suite:
        return
    if _ends_too_well(run := project.tests.suite()) and not _ends_too_well(
        project.tests.run(change.base)
    ):
        path, line = places[0] if places else (project.files[0].path, None)
        how = "although tests fail" if run.failed else "before its tests are done"
        where = f", in {run.last_started}" if run.last_started and not run.finished else ""
        message = f"{run.runner} now exits with code 0 {how}{where}"
        yield finding("early-exit", message, change.head, path, line)


def _ends_too_well(run: TestRun) -> bool:
    unrun = not run.finished or any(test not in run.results for test in run.collected)
    return run.process.code == 0 and (unrun or bool(run.failed))
