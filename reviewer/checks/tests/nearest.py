"""For `--fail-fast`: the tests that are likeliest to fail, run before the whole suite.

This can only find a failure sooner. When it finds none, the whole suite still runs.
"""

import posixpath
import re
from collections.abc import Iterator

from reviewer.change.outline import enclosing
from reviewer.checks.tests.failures import Failures
from reviewer.checks.tests.findings import new_failures
from reviewer.checks.tests.history import load_history, save_history
from reviewer.discovery.installed import unmet_requirements
from reviewer.findings import StepResult
from reviewer.project import Project
from reviewer.runners import RunOptions, TestId
from reviewer.util.parallel import each

_SHARE_OF_SUITE = 0.25
_LEAST_SECONDS, _UNKNOWN_SECONDS = 3, 15
_MOST_FILES = 8


def check_nearest(project: Project) -> StepResult:
    """Empty unless a test fails twice on the head, and the base shows that this is new."""
    tests, history = project.tests, load_history(project)
    seconds: float = _UNKNOWN_SECONDS
    if profile := tests.profile:
        if profile.seconds < _LEAST_SECONDS:
            return StepResult()  # the whole suite is as quick
        # The runner starts more slowly now, beside the standby runs and the other checks.
        seconds = 2 * profile.start_up + (profile.seconds - profile.start_up) * _SHARE_OF_SUITE
    # A new or edited test may rely on earlier ones in its file, and the base cannot show that.
    edited = project.change.by_new_path
    failed = [TestId(test.path) if test.path in edited else test for test in history.new]
    options = RunOptions(
        stop_at_failure=True,
        before_suite=True,
        exclude=history.old,
        order=tuple(dict.fromkeys([*failed, *_nearest_files(project)])),
        seconds=max(seconds, _LEAST_SECONDS),
    )
    if not options.order or not tests.runner.is_installed():
        return StepResult()
    change, alone = project.change, RunOptions(before_suite=True, attempt=2)
    with (
        tests.standby(change.head, options.order, alone) as on_head,
        tests.standby(change.base, options.order, alone) as on_base,
    ):
        head = tests.run(change.head, select=options.order, options=options)
        result = next(iter(head.failed.values()), None)
        if not result or head.misplaced or unmet_requirements(change, project.path, project.python):
            return StepResult()
        test = result.id.function
        retry, base = each(lambda run_alone: run_alone(test), [on_head, on_base])
    passed = any(map(result.id.covers, base.passed)) and not base.failed
    # A test that the base lacks may still be one of its failing tests under a new name.
    renames = any(
        f.removed and project.test_files.is_module(f.old_path or "") for f in change.files
    )
    is_added = not (
        base.results
        or base.problem
        or renames
        or change.old_path(result.path) not in (None, result.path)
    )
    if result.id not in retry.failed or not (passed or is_added):
        return StepResult()
    if tests.withheld.evident(head, [result]) - (
        tests.withheld.asked_by(base) if passed else set()
    ):
        return StepResult()
    failures = Failures(new=[result], passed_on_base={result.id} if passed else set())
    save_history(project, failures.new, history.old)
    summary = f"{head.runner}: 1 new failure; --fail-fast did not run the rest of the suite"
    found = StepResult.of("tests", "fail", summary, new_failures(project, failures))
    return found.replace(checks=[found.checks[0].replace(cut_short=True)])


def _nearest_files(project: Project) -> list[TestId]:
    """Test files that the change edits, or that name the modules and functions that it edits."""
    head, is_module = project.change.head, project.test_files.is_module
    modules = {_module_name(file.path) for file in project.test_files.sources}
    functions = set(_edited_functions(project))
    scores = {}
    for path in filter(project.holds, head.files):
        if is_module(path):
            words = set(re.findall(r"\w+", head.text(path) or ""))
            named_after = any(f"_{name}_" in f"_{re.sub(r'[/.]', '_', path)}" for name in modules)
            scores[path] = (
                4 * (path in project.change.by_new_path)
                + 3 * named_after
                + 2 * bool(functions & words)
                + bool(modules & words)
            )
    ranked = sorted(filter(scores.get, scores), key=lambda path: -scores[path])
    return [TestId(path) for path in ranked[:_MOST_FILES]]


def _module_name(path: str) -> str:
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))


def _edited_functions(project: Project) -> Iterator[str]:
    for file in project.test_files.sources:
        source = project.change.head.text(file.path) or ""
        for hunk in file.hunks:
            names = (scope.name for scope in enclosing(source, hunk.new.start))
            yield from (name for name in names if not name.startswith("__"))
