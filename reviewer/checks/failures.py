"""Which of the head's failing tests the change broke."""

from dataclasses import dataclass, field

from reviewer.change import Change
from reviewer.change.kinds import is_test
from reviewer.errors import StepError
from reviewer.execution import SuiteRun, TestResult, Tree, Workspace, run_pytest, run_suite
from reviewer.parallel import start


@dataclass
class Failures:
    new: list[TestResult] = field(default_factory=list)
    old: list[TestResult] = field(default_factory=list)
    flaky: list[TestResult] = field(default_factory=list)
    passed_on_base: set[str] = field(default_factory=set)
    base_problem: str | None = None


def sort_failures(
    workspace: Workspace, tree: Tree, head: SuiteRun, shard: tuple[int, int] | None
) -> Failures:
    change = workspace.change
    twins = {test: _on_base(change, test) for test in head.failed}
    on_base = start(lambda: _run_base(workspace, head, set(twins.values())))
    again = run_pytest(workspace, tree, select=head.failed)
    base = on_base.result()
    steady = dict(head.failed)
    if recovered := {test for test in head.failed if _recovered(test, again)}:
        # Passing alone proves little: another test may be what breaks it. Repeat the whole run.
        whole = run_pytest(workspace, tree, shard=shard)
        steady = {t: r for t, r in steady.items() if not (t in recovered and _recovered(t, whole))}
        if recovered & steady.keys() and base is not None:
            base = run_suite(workspace, change.base)

    failures = Failures(flaky=[r for test, r in head.failed.items() if test not in steady])
    if base is None:
        failures.new = list(steady.values())
        return failures
    failures.base_problem = base.problem
    known = {_on_base(change, test) for test in head.results}
    vanished = [result for test, result in base.failed.items() if test not in known]
    for test, result in steady.items():
        twin = twins[test]
        if twin in base.passed:
            failures.passed_on_base.add(test)
        was_failing = twin in base.failed or (
            twin not in base.results
            and (_could_not_load(change, base, twin) or _take_moved(result, vanished))
        )
        (failures.old if was_failing else failures.new).append(result)
    return failures


def _on_base(change: Change, test: str) -> str:
    path, separator, name = test.partition("::")
    return (change.old_path(path) or path) + separator + name


def _recovered(test: str, run: SuiteRun) -> bool:
    is_file = "::" not in test
    return test in run.passed or (is_file and not run.problem and test not in run.results)


def _run_base(workspace: Workspace, head: SuiteRun, twins: set[str]) -> SuiteRun | None:
    """The failing tests on the base, with any that the change may have moved or renamed."""
    change = workspace.change
    edited = {f.old_path for f in change.files if f.old_path and f.removed and is_test(f.old_path)}
    touched = any(result.path in change.by_new_path for result in head.failed.values())
    select = {t for t in twins if t.partition("::")[0] in change.base or "::" not in t}
    select |= edited if touched else set()
    if not select:
        return None
    try:
        return run_suite(workspace, change.base, select)
    except StepError as error:
        raise StepError(f"tests fail, and the base could not be run: {error.cause}") from None


def _could_not_load(change: Change, base: SuiteRun, twin: str) -> bool:
    """The base has this test, in a file that failed there as a whole."""
    path = twin.partition("::")[0]
    name = twin.split("[")[0].rpartition("::")[2]
    return path in base.failed and f"def {name}(" in (change.base.text(path) or "")


def _take_moved(result: TestResult, vanished: list[TestResult]) -> bool:
    """A test that failed on the base is gone, and this one fails in the same words or name."""
    for gone in vanished:
        same_name = gone.name.rpartition("::")[2] == result.name.rpartition("::")[2]
        same_kind = gone.raised[:1] == result.raised[:1] and gone.phase == result.phase
        if same_kind and (gone.message == result.message or (same_name and gone.name)):
            vanished.remove(gone)
            return True
    return False
