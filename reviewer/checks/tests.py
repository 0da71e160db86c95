"""The head's own suite, with its own settings."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from reviewer.change.kinds import is_native, is_test_module
from reviewer.checks.failures import Failures, sort_failures
from reviewer.execution import (
    SuiteRun,
    TestResult,
    Tree,
    Workspace,
    bytecode,
    prepare,
    run_pytest,
    run_suite,
)
from reviewer.findings import Detail, Finding, Outcome, Status
from reviewer.text import count, trim

Shard = tuple[int, int] | None
Watch = Callable[[Workspace, Tree], Sequence[Path]]
"""Gives the pytest plugins through which another check measures the run."""


def head_suite(workspace: Workspace, watch: Watch = lambda workspace, tree: ()) -> SuiteRun:
    """The one whole run that every check shares."""
    return _head(workspace, watch, None)[1]


def head_suite_has_ended(workspace: Workspace) -> bool:
    return workspace.has_computed(("head suite", None))


def _head(workspace: Workspace, watch: Watch, shard: Shard) -> tuple[Tree, SuiteRun]:
    def compute() -> tuple[Tree, SuiteRun]:
        tree = prepare(workspace, workspace.change.head)
        run = run_pytest(workspace, tree, shard=shard, plugins=watch(workspace, tree))
        bytecode.keep(workspace, tree)
        return tree, run

    return workspace.once(("head suite", shard), compute)


def check_tests(workspace: Workspace, watch: Watch, shard: Shard = None) -> Outcome:
    head_files = filter(workspace.project.holds, workspace.change.head.files)
    has_tests = any(map(is_test_module, head_files))
    no_tests = Outcome.of("tests", "skipped", "the project has no tests, so none ran")
    if not has_tests and not workspace.python.has("pytest"):
        return no_tests
    tree, run = _head(workspace, watch, shard)
    if not has_tests and not run.offered and not run.results and run.ran.code in (4, 5):
        return no_tests

    failures = sort_failures(workspace, tree, run, shard) if run.failed else Failures()
    findings = [_failure(workspace, result, failures) for result in failures.new]
    findings += [_flaky(result) for result in failures.flaky]
    problem = run.problem or _unfit(workspace, run, failures, shard)
    if problem and not run.results:
        findings += _cannot_start(workspace, run)
    elif not problem and not run.failed and run.ran.code not in (0, 5):
        findings += _exit_code(workspace, run, shard)

    status: Status = "fail" if any(finding.blocking for finding in findings) else "pass"
    summary = problem or _summary(run, failures)
    old = len(failures.old)
    return Outcome.of(
        "tests", "error" if problem else status, summary, findings, output=run.ran.output, old=old
    )


def _unfit(workspace: Workspace, run: SuiteRun, failures: Failures, shard: Shard) -> str | None:
    """Why a run that ended well still says nothing about the change."""
    native = [file.path for file in workspace.files if is_native(file.path)]
    if native and not workspace.policy.tests.build:
        return f"{native[0]} changed, but the tests ran without rebuilding it; set tests.build"
    empty_shard = shard and run.offered and not run.collected
    if not (run.passed or failures.new or failures.flaky or empty_shard):
        return (
            f"no test passed ({_summary(run, failures)}); if the suite lacks a package, give"
            " --python, and for a variable or an untracked file, see tests.env and sandbox.mounts"
        )
    return None


def _summary(run: SuiteRun, failures: Failures) -> str:
    outcomes = Counter(result.outcome for result in run.results.values())
    parts = [f"{outcomes['passed']:,} passed"]
    parts += [count(len(failures.new), "new failure")] if failures.new else []
    parts += [f"{len(failures.flaky)} flaky"] if failures.flaky else []
    parts += [f"{outcomes[kind]:,} {kind}" for kind in ("skipped", "xfailed") if outcomes[kind]]
    return "pytest: " + ", ".join(parts)


def _failure(workspace: Workspace, result: TestResult, failures: Failures) -> Finding:
    inside = [line for path, line in result.frames if path == result.path]
    line = inside[0] if inside else result.line
    if result.id in failures.passed_on_base:
        history = "passes on the base and fails now"
    elif failures.base_problem:
        history = f"fails (on the base, {failures.base_problem})"
    else:
        history = "fails" if result.name else "cannot be loaded"
    lines = workspace.change.head.lines(result.path)
    headline, _, rest = result.message.partition("\n")
    return Finding(
        source="tests",
        rule="failing-test" if result.name else "collection-error",
        severity="high",
        blocking=True,
        path=result.path,
        line=line,
        message=f"{result.name or result.path} {history}: {trim(headline, 400)}",
        excerpt=lines[line - 1] if line and line <= len(lines) else "",
        details=(Detail(label="failure", text=trim(rest, 800)),) if rest.strip() else (),
    ).identified(result.name)


def _flaky(result: TestResult) -> Finding:
    return Finding(
        source="tests",
        rule="flaky-test",
        severity="medium",
        path=result.path,
        line=result.line,
        message=f"{result.name or result.path} is flaky: it failed, then passed twice",
    ).identified("flaky", result.name)


def _suite_failure(rule: str, message: str, run: SuiteRun) -> list[Finding]:
    ending = Detail(label="output", text="\n".join(run.ran.output.strip().splitlines()[-8:]))
    finding = Finding(
        source="tests",
        rule=rule,
        severity="high",
        blocking=True,
        message=message,
        details=(ending,),
    )
    return [finding]


def _cannot_start(workspace: Workspace, run: SuiteRun) -> list[Finding]:
    """A `conftest.py` that no longer imports stops pytest before its first test."""
    if run.ran.code != 4 or run_suite(workspace, workspace.change.base, select=()).problem:
        return []
    return _suite_failure("collection-error", "pytest starts on the base, and no longer does", run)


def _exit_code(workspace: Workspace, run: SuiteRun, shard: Shard) -> list[Finding]:
    """A plugin, such as a coverage gate, can fail a run in which every test passed."""
    if shard or run_suite(workspace, workspace.change.base).ran.code == run.ran.code:
        return []
    message = f"no test fails, but pytest {run.ran.ending}, unlike on the base"
    return _suite_failure("failing-suite", message, run)
