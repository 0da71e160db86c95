"""Which changed lines the head's own tests run, and whether those tests need the change."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from reviewer.checks.integrity.rules import finding
from reviewer.checks.integrity.selection import edited_head_tests, line_of, new_tests
from reviewer.errors import StepError
from reviewer.findings import Finding
from reviewer.project import Project
from reviewer.testing import RunOptions, TestId, TestRun
from reviewer.testing.runner import Statement
from reviewer.util.text import count, some


@dataclass(frozen=True)
class Coverage:
    run: TestRun
    reached: dict[Statement, set[TestId]]
    """With the passing tests that ran it. A statement that runs on import has none."""
    missed: list[Statement]
    unwatched: list[Statement]
    """An import hook, such as a run-time type checker's, loaded their files."""


def measure(project: Project) -> Coverage | None:
    """None if the runner cannot see which lines run."""
    run, statements = project.tests.suite(), dict(enumerate(project.tests.probes))
    if run.reached is None:
        return None
    reached: dict[Statement, set[TestId]] = defaultdict(set)
    for probe, test in run.reached:
        if probe in statements and (not test or test in run.passed):
            reached[statements[probe]].update([test] if test else [])
    missed = [s for n, s in statements.items() if s not in reached and n not in run.unwatched]
    unwatched = [s for n, s in statements.items() if s not in reached and n in run.unwatched]
    return Coverage(run, dict(reached), missed, unwatched)


def _ranges(lines: set[int]) -> str:
    starts = sorted(line for line in lines if line - 1 not in lines)
    ends = sorted(line for line in lines if line + 1 not in lines)
    return some([f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)], 20)


def uncovered(project: Project, coverage: Coverage) -> Iterator[Finding]:
    """One finding, in the file that has the most such lines."""
    missed = defaultdict(set)
    for statement in coverage.missed:
        missed[statement.path].add(statement.line)
    if missed:
        path, *others = sorted(missed, key=lambda path: -len(missed[path]))
        lines = missed[path]
        message = f"no passing test runs {count(len(lines), 'changed line')}: {_ranges(lines)}"
        if coverage.run.has_children:
            message += "; what runs in the tests' child processes could not be measured"
        details = {"also": some([f"{p}: {_ranges(missed[p])}" for p in others], 15, "\n")}
        head = project.change.head
        found = finding("uncovered-lines", message, head, path, min(lines), details=details)
        yield found.identified("uncovered-lines")


def passing_on_base(project: Project) -> Iterator[Finding]:
    """One test that fails on the base is enough. The others may well be its controls."""
    change = project.change
    if not (tests := new_tests(project)) or not list(project.rules.changed_statements()):
        return
    lost = project.rules.names(change.head, change.base).for_runner()
    snapshot = project.roles.combine(project.roles.changed, tests=change.head, code=change.base)
    options = RunOptions(lost_names=lost, stop_at_failure=True, outcomes_only=True)
    for select in (tests, edited_head_tests(project)):
        run = project.tests.run(snapshot, select, options)
        if run.misplaced:
            raise StepError(f"with the new tests on the base's code, {run.problem}")
        # A test that hangs or crashes on the old code has noticed the change too.
        if run.problem or run.failed or not run.passed:
            return
    first, names = tests[0], some([test.name for test in tests], 3)
    message = f"every new or edited test also passes without this change: {names}"
    yield finding(
        "passes-on-base", message, change.head, first.path, line_of(project, change.head, first)
    )
