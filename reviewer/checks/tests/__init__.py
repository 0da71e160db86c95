"""The head's own suite, with its own settings."""

from collections import Counter

from reviewer.change.kinds import is_native
from reviewer.checks.tests import findings as describe
from reviewer.checks.tests.failures import Failures, FailureSorter
from reviewer.checks.tests.history import load_history, save_history
from reviewer.checks.tests.ignored_source import ignored_source
from reviewer.checks.tests.influence import influence
from reviewer.checks.tests.skips import doubtful_skips
from reviewer.discovery.installed import unmet_requirements
from reviewer.findings import Finding, Status, StepResult
from reviewer.project import Project
from reviewer.runners import RunOptions, Shard, TestRun
from reviewer.util.text import count


def check_tests(project: Project, shard: Shard | None = None) -> StepResult:
    suite = project.host.processes.in_background(lambda: project.tests.suite(shard))
    if load_history(project).old:  # only the base's whole suite can show that they are still old
        project.tests.prefetch(lambda: project.tests.base_suite(RunOptions(shard=shard)))
    findings = list(ignored_source(project))
    head_files = filter(project.holds, project.change.head.files)
    has_tests = any(map(project.test_files.is_module, head_files))
    no_tests = StepResult.of("tests", "skipped", "the project has no tests, so none ran", findings)
    if not has_tests and not project.tests.runner.is_installed():
        return no_tests
    run = suite.result()
    found_none = not run.offered and not run.results
    if (
        found_none
        and run.exit in ("not-started", "no-tests")
        and not (has_tests and _expects_tests(project, run))
    ):
        return no_tests
    if shard and run.offered and not run.collected and not run.results and not run.problem:
        return StepResult.of("tests", "skipped", "no test falls in this shard", findings)

    failures = FailureSorter(project, run, shard).sort() if run.failed else Failures()
    save_history(project, failures.new, [result.id for result in failures.old])
    findings += describe.new_failures(project, failures)
    findings += [describe.flaky(project, failures.flaky)] if failures.flaky else []
    findings += _failure_of_the_run(project, run, shard)
    gaps = _gaps(project, run, failures, shard)
    status: Status = "error" if gaps else "fail" if findings else "pass"
    return StepResult.of(
        "tests",
        status,
        "; ".join(gaps) or _summary(run, failures),
        findings,
        # A run that finished needs no output to explain why the check is an error.
        output="" if gaps and not run.problem and run.passed else run.process.output,
        old=len(failures.old),
    ).replace(notes=_notes(project, run, failures, bool(gaps)))


def _expects_tests(project: Project, head: TestRun) -> bool:
    """Files that are named like tests may hold none, as those that Django's `startapp` writes."""
    texts = (
        side.text(path) or ""
        for side in (project.change.base, project.change.head)
        for path in side.files
        if project.holds(path) and project.test_files.is_module(path)
    )
    return head.exit != "no-tests" or any("def " in text for text in texts)


def _failure_of_the_run(project: Project, run: TestRun, shard: Shard | None) -> list[Finding]:
    """The runner may fail with no failing test: at its start, or through a coverage gate."""
    tests = project.tests
    if run.exit == "not-started" and not run.results:
        base = tests.run(project.change.base, select=())
        rule, message = "collection-error", f"{run.runner} starts on the base, and no longer does"
        is_new = not (
            base.problem or unmet_requirements(project.change, project.path, project.python)
        )
    elif run.exit == "failed" and not (run.failed or run.problem or shard):
        base = tests.base_suite()
        rule = "failing-suite"
        message = f"no test fails, but {run.runner} {run.process.ending}, unlike on the base"
        is_new = base.process.code != run.process.code
    else:
        return []
    newly_lacking = tests.withheld.asked_by(run) - tests.withheld.asked_by(base)
    return [describe.suite_failure(rule, message, run)] if is_new and not newly_lacking else []


def _gaps(project: Project, run: TestRun, failures: Failures, shard: Shard | None) -> list[str]:
    """Why the run does not show what the change does to the tests."""
    withheld, gaps = project.tests.withheld, []
    if unmet := unmet_requirements(project.change, project.path, project.python):
        listed = "; ".join(unmet[:5])
        gaps.append(f"the environment does not match the change ({listed}); install them first")
    if run.problem:
        lacking = withheld.behind(run, run.failed.values())
        return [
            *gaps,
            run.problem + (f". It asked for {withheld.explain(lacking)}" if lacking else ""),
        ]
    native = [file.path for file in project.files if is_native(file.path)]
    if native and not project.policy.tests.build:
        gaps.append(
            f"{native[0]} changed, but the tests ran without rebuilding it; set tests.build"
        )
    for reason, results in failures.unexplained.items():
        error = describe.commonest_error(results)
        gaps.append(f"{describe.names(results, 4)} {reason}. The error: {error}")
    skips = doubtful_skips(project.change.head, run)
    if skips and (lacking := withheld.behind(run, skips)):
        how = f"skipped, perhaps for lack of {withheld.explain(lacking)}"
        gaps.append(f"{describe.names(skips, 4)} {how}")
    if not gaps and (lacking := withheld.asked_by(run)):
        if run.exit == "failed" and not run.failed and not shard:
            gaps.append(
                f"{run.runner} {run.process.ending}, and asked for {withheld.explain(lacking)}"
            )
        elif not failures.new and (effect := influence(project, run, whole=not shard)):
            gaps.append(f"{effect} {withheld.explain(lacking)}")
    if not gaps and not (run.passed or failures.new or failures.flaky):
        gaps.append(
            f"no test passed ({_summary(run, failures)}); `review doctor` says what is missing"
        )
    return gaps


def _notes(project: Project, run: TestRun, failures: Failures, has_gaps: bool) -> list[str]:
    notes = []
    if old := failures.old:
        notes.append(
            f"{count(len(old), 'test')} failed in the same way on the base, and so checked nothing:"
            f" {describe.names(old, 10)}. The commonest error is {describe.commonest_error(old)}"
        )
    if not has_gaps and (lacking := project.tests.withheld.asked_by(run)):
        notes.append(f"The tests asked for {project.tests.withheld.explain(lacking)}.")
    return notes


def _summary(run: TestRun, failures: Failures) -> str:
    outcomes = Counter(result.outcome for result in run.results.values())
    parts = [f"{outcomes['passed']:,} passed"]
    parts += [count(len(failures.new), "new failure")] if failures.new else []
    parts += [f"{len(failures.flaky)} flaky"] if failures.flaky else []
    parts += [f"{outcomes[kind]:,} {kind}" for kind in ("skipped", "xfailed") if outcomes[kind]]
    return f"{run.runner}: " + ", ".join(parts)
