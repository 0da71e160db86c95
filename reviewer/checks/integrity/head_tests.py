"""Which changed lines the head's own tests run, and whether those tests need the change."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from reviewer.checks.integrity.rules import finding
from reviewer.checks.integrity.selection import edited_head_tests, line_of, new_tests
from reviewer.errors import StepError
from reviewer.findings import CheckResult, Finding, StepResult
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
    """One finding. Functions that the base has come first, since callers rely on those."""
    change, missed = project.change, defaultdict(set)
    for path, line, _ in coverage.missed:
        around = project.outline(change.head, path).functions_around(line)
        missed[path, around[0].names if around else ()].add(line)
    scripts = {path for path, _ in missed if _is_script(project, coverage, path)}

    def risk(place: tuple[str, tuple[str, ...]]) -> tuple[bool, int]:
        before = project.outline(change.base, change.old_path(place[0])).scopes
        return any(scope.names == place[1] for scope in before), len(missed[place])

    if not (places := sorted((p for p in missed if p[0] not in scripts), key=risk, reverse=True)):
        return
    path, number = places[0][0], sum(len(missed[place]) for place in places)
    lines = {line for place in places if place[0] == path for line in missed[place]}
    message = f"no passing test runs {count(number, 'changed line')}"
    message += f": {_ranges(lines)}" if number == len(lines) else ""
    if coverage.run.has_children:
        message += "; what runs in the tests' child processes could not be measured"
    listed = [
        f"{file}:{_ranges(missed[file, names])}" + (f" in {'.'.join(names)}" if names else "")
        for file, names in places
    ]
    details, first = {"where": some(listed, 8, "\n")}, min(missed[places[0]])
    found = finding("uncovered-lines", message, change.head, path, first, details=details)
    yield found.identified("uncovered-lines")


def _is_script(project: Project, coverage: Coverage, path: str) -> bool:
    """A file that a person or a tool runs, such as a migration, and that nothing imports."""
    is_run = any(statement.path == path for statement in coverage.reached)
    if is_run or not project.rules.is_program(path):
        return False
    return not project.roles.importers(project.change.head, [path])


def new_tests_on_base(project: Project) -> StepResult:
    """One test that fails on the base is enough. The others may well be its controls."""
    change = project.change
    if not (tests := new_tests(project)) or not list(project.rules.changed_statements()):
        return StepResult()
    lost = project.rules.names(change.head, change.base).for_runner()
    snapshot = project.roles.combine(project.roles.changed, tests=change.head, code=change.base)
    select, options = edited_head_tests(project), RunOptions(lost_names=lost)
    if (run := project.tests.run(snapshot, select, options)).misplaced:
        raise StepError(f"with the new tests on the base's code, {run.problem}")
    # A test that hangs or crashes on the old code has noticed the change too.
    if run.problem or run.failed or not run.passed:
        failing = [t for t in tests if any(f.function.covers(t) for f in run.failed)]
        check = CheckResult(name="integrity", status="pass", failing_on_base=tuple(failing))
        return StepResult(checks=(check,))
    first, names = tests[0], some([test.name for test in tests], 3)
    message = f"every new or edited test also passes without this change: {names}"
    line = line_of(project, change.head, first)
    return StepResult(findings=(finding("passes-on-base", message, change.head, first.path, line),))
