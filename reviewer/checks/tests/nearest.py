"""For `--fail-fast`: the tests that are likeliest to fail, run before the whole suite.

This can only find a failure sooner. When it finds none, the whole suite still runs.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from reviewer.checks.tests.failures import Failures, hit_our_limits
from reviewer.checks.tests.findings import new_failures
from reviewer.checks.tests.history import load_history, save_history
from reviewer.findings import StepResult
from reviewer.project import Project
from reviewer.testing import RunOptions, TestId
from reviewer.util.text import words

_SHARE_OF_SUITE = 0.25
_LEAST_SECONDS, _UNKNOWN_SECONDS = 3, 15
_MOST_FILES = 8


def check_nearest(project: Project) -> StepResult:
    """Empty unless a test fails twice on the head, and passes alone on the base."""
    tests, history = project.tests, load_history(project)
    seconds: float = _UNKNOWN_SECONDS
    if history.seconds:
        if history.seconds < _LEAST_SECONDS:
            return StepResult()  # the whole suite is as quick
        # The runner starts more slowly now, beside the linters and type checkers.
        seconds = 2 * history.start_up + (history.seconds - history.start_up) * _SHARE_OF_SUITE
    # A new or edited test may rely on earlier ones in its file, and the base cannot show that.
    edited = project.change.by_new_path
    failed = [TestId(test.path) if test.path in edited else test for test in history.new]
    options = RunOptions(
        stop_at_failure=True,
        exclude=history.old,
        order=tuple(dict.fromkeys([*failed, *_nearest_files(project)])),
        seconds=max(seconds, _LEAST_SECONDS),
    )
    if not options.order or not tests.runner.is_installed():
        return StepResult()
    change = project.change
    head = tests.run(change.head, options.order, options)
    result = next(iter(head.failed.values()), None)
    if not result or head.misplaced or project.environment.unmet_requirements():
        return StepResult()
    alone = [result.id.function]
    retry, base = (
        tests.run(change.head, alone, RunOptions(attempt=2)),
        tests.run(change.base, alone),
    )
    # Any other test may rely on an earlier one, so only the suite in its own order can judge it.
    if not any(map(result.id.covers, base.passed)) or base.failed or result.id not in retry.failed:
        return StepResult()
    lacking = tests.withheld.named_by_errors(head, [result]) - tests.withheld.asked_by(base)
    if lacking or hit_our_limits(result):
        return StepResult()
    failures = Failures(new=[result], passed_on_base={result.id})
    save_history(project, failures)
    summary = f"{head.runner}: 1 new failure; --fail-fast did not run the rest of the suite"
    found = StepResult.of("tests", "fail", summary, new_failures(project, head, failures))
    return found.replace(checks=[found.checks[0].replace(cut_short=True)])


def _nearest_files(project: Project) -> list[TestId]:
    """Test files that the change edits, or that name the modules and functions that it edits."""
    head = project.change.head
    modules = {_module_name(file.path) for file in project.sources}
    functions = set(_edited_functions(project))
    scores = {}
    for path in project.test_modules(head):
        used = words(head.text(path) or "")
        named_after = any(f"_{name}_" in f"_{re.sub(r'[/.]', '_', path)}" for name in modules)
        scores[path] = (
            4 * (path in project.change.by_new_path)
            + 3 * named_after
            + 2 * bool(functions & used)
            + bool(modules & used)
        )
    ranked = sorted(filter(scores.get, scores), key=lambda path: -scores[path])
    return [TestId(path) for path in ranked[:_MOST_FILES]]


def _module_name(path: str) -> str:
    """A file such as `shop/__init__.py` goes by its folder's name."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem.startswith("__") else file.stem


def _edited_functions(project: Project) -> Iterator[str]:
    for file in project.sources:
        outline = project.outline(project.change.head, file.path)
        for hunk in file.hunks:
            names = (scope.name for scope in outline.around(hunk.new.start))
            yield from (name for name in names if not name.startswith("__"))
