"""Acceptance tests that the base's policy puts out of a change's reach."""

from collections.abc import Iterator

from reviewer.errors import StepError
from reviewer.execution import Workspace, run_suite
from reviewer.findings import Finding
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import head_run
from reviewer.integrity.rules import finding, some
from reviewer.integrity.selection import covers, function_of, parts
from reviewer.policy.schema import matches


def locked_edits(workspace: Workspace) -> Iterator[Finding]:
    change = workspace.change
    for file in workspace.files:
        if not file.old_path or not matches(workspace.policy.locked, file.old_path):
            continue
        if file.new_path == file.old_path:
            message = "the change edits a file that the base's policy locks"
            line = min(file.added, default=None)
            yield finding("locked-edited", message, change.head, file.path, line)
        else:
            verb = "moves" if file.new_path else "removes"
            message = f"the change {verb} a file that the base's policy locks"
            yield finding("locked-edited", message, change.base, file.old_path, removed=True)


def locked_not_run(harness: Harness) -> Iterator[Finding]:
    """Locked tests that the base runs, pass or fail, and the head's suite skips or leaves out."""
    workspace, change = harness.workspace, harness.change
    paths = [
        path
        for path in change.base.files
        if matches(workspace.policy.locked, path)
        and harness.is_module(path)
        and workspace.project.holds(path)
        and path not in change.by_old_path
    ]
    if not paths or (head := head_run(harness)).problem:
        return
    ran = head.passed | head.failed.keys()
    skipped = {result.path for test, result in head.results.items() if test not in ran}
    if not harness.changed:
        paths = [path for path in paths if path in skipped]
    if not paths:
        return
    base = run_suite(workspace, change.base, paths)
    if base.ran.code is None:
        raise StepError(f"with the locked tests on the base, {base.problem}")
    # With the harness untouched, only the code can have changed the ids of a test's cases.
    lost = [
        test
        for test in sorted((base.passed | base.failed.keys()) - ran)
        if not any(covers(failed, test) for failed in head.failed)
        and (harness.changed or test in head.results or not _any_case_ran(test, ran))
        and "::" in test
    ]
    # A module that cannot be loaded until the feature exists has only its text to go by.
    for path in base.failed.keys() & set(paths) - head.failed.keys():
        written = (f"{path}::{name}" for name in parts(change.head, path).tests)
        lost += [test for test in written if not _any_case_ran(test, ran)]
    for path in paths:
        if names := [test.partition("::")[2] for test in lost if covers(path, test)]:
            line = parts(change.head, path).lines.get(names[0].partition("[")[0])
            message = f"the base's policy locks {some(names)}, which the change skips or deselects"
            yield finding("locked-not-run", message, change.head, path, line)


def _any_case_ran(test: str, ran: set[str]) -> bool:
    return any(covers(function_of(test), other) for other in ran)
