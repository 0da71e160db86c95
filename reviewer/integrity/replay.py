"""The base's tests on the head's code: which of them fail while the head's own suite is silent."""

import posixpath
from dataclasses import dataclass, field

from reviewer.change import Snapshot
from reviewer.errors import StepError
from reviewer.execution import SuiteRun, TestResult, run_suite
from reviewer.findings import Finding
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import head_run
from reviewer.integrity.rules import finding
from reviewer.integrity.runs import STOPPED, run_across
from reviewer.integrity.selection import (
    base_tests_at_risk,
    covers,
    function_of,
    parts,
    steered_by_source,
)
from reviewer.integrity.surface import Surface
from reviewer.integrity.trials import Runs
from reviewer.text import count


@dataclass(frozen=True)
class Replay:
    snapshot: Snapshot
    summary: str
    hidden: dict[str, TestResult] = field(default_factory=dict)
    """Tests of the base, each with the result that the head's suite does not show."""
    findings: tuple[Finding, ...] = ()
    red_on_base: frozenset[str] = frozenset()
    """Those of `hidden` that fail on the base too."""


def replay(harness: Harness, surface: Surface) -> Replay:
    workspace, change = harness.workspace, harness.change
    at_risk, steered = base_tests_at_risk(harness), steered_by_source(harness)
    select = None if at_risk is None else at_risk | steered
    snapshot = harness.mixed(tests=change.base, code=change.head)
    has_tests = harness.doctests or any(map(harness.is_module, change.base.files))
    if select == set() or not has_tests:
        return Replay(snapshot, "no edit reaches the base's tests")
    run, findings = run_across(harness, snapshot, select, surface), []
    if not run.results and run.ran.code == 4:
        if run_suite(workspace, change.base, select=()).problem:
            return Replay(snapshot, "the base's tests do not start on the base either")
        findings.append(_cannot_load(harness, run))
        snapshot = snapshot.taking(change.head, lambda path: path.endswith("conftest.py"))
        run = run_across(harness, snapshot, select, surface)

    suspects = dict(run.failed)
    suspects |= {t: r for t, r in run.results.items() if r.path in steered and t not in run.passed}
    if run.problem and run.last_started and run.last_started not in run.results:
        suspects[run.last_started] = TestResult(
            id=run.last_started,
            outcome="failed",
            phase="call",
            message=f"pytest {run.ran.ending} in this test",
            raised=(STOPPED,),
        )
    broken, red = _against_the_base(harness, suspects, select) if suspects else ({}, {})
    if broken:
        Runs(harness, surface, snapshot, broken).anticipate()
    hidden = _less_those_shown(harness, broken | red) if broken or red else {}
    if run.problem and not any(STOPPED in result.raised for result in hidden.values()):
        raise StepError(f"with the base's tests on this code, {run.problem}")
    summary = f"{count(len(run.results), 'test')} of the base ran on this code"
    return Replay(snapshot, summary, hidden, tuple(findings), frozenset(red))


def _against_the_base(
    harness: Harness, suspects: dict[str, TestResult], select: set[str] | None
) -> tuple[dict[str, TestResult], dict[str, TestResult]]:
    """Those that pass on the base, and those that fail there too."""
    change = harness.change
    wanted = {function_of(test) for test, result in suspects.items() if result.phase != "collect"}
    unloaded = [result for result in suspects.values() if result.phase == "collect"]
    everything = select or set(filter(harness.is_module, change.base.files))
    for result in unloaded:
        wanted |= {test for test in everything if covers(result.id, test)} or {result.id}
    base = run_suite(harness.workspace, change.base, wanted)
    if base.ran.code is None or (base.problem and base.last_started):
        raise StepError(f"on the base, {base.problem}")
    found = {}
    for test in sorted(base.passed):
        causes = (result for result in unloaded if covers(result.id, test))
        if failure := suspects.get(test) or next(causes, None):
            found[test] = failure
    red = {
        test: result
        for test, result in suspects.items()
        if result.outcome == "failed" and any(covers(failed, test) for failed in base.failed)
    }
    return found, red


def _less_those_shown(harness: Harness, found: dict[str, TestResult]) -> dict[str, TestResult]:
    """A failure that the head's suite has too, under any name, is the tests check's to report."""
    head = head_run(harness)
    if head.ran.code is None:
        raise StepError(f"tests of the base fail on this code, and with its own, {head.problem}")
    failed = head.failed
    base = harness.change.base
    moved = [
        r for r in failed.values() if r.name.partition("[")[0] not in parts(base, r.path).tests
    ]
    moved += [r for r in failed.values() if function_of(r.id) in set(map(function_of, found))]
    moved = [result for result in moved if result.path in harness.changed]
    signs = {sign for result in moved for sign in (result.name, result.message)}
    unloaded = [test for test, result in failed.items() if result.phase == "collect"]
    return {
        test: result
        for test, result in found.items()
        if test not in failed
        and not any(covers(part, test) for part in unloaded)
        and not signs & {test.partition("::")[2], result.message}
    }


def _cannot_load(harness: Harness, run: SuiteRun) -> Finding:
    change = harness.change
    paths = sorted(p for p in harness.changed if posixpath.basename(p) == "conftest.py")
    if not paths:
        raise StepError(f"with the base's tests on this code, {run.problem}")
    return finding(
        "harness-replaced",
        "the base's conftest.py does not load on this code, so its tests ran with the new one",
        change.head if paths[0] in change.head else change.base,
        paths[0],
        removed=paths[0] not in change.head,
        details={"failure": run.ran.output.strip()},
    )
