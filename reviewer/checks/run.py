"""Running every check, side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from typing import TYPE_CHECKING

from reviewer.checks.table import Job, jobs_of, switched_off
from reviewer.checks.tests.nearest import check_nearest
from reviewer.checks.tools.results import merge_repeats
from reviewer.checks.unchecked import mark_unchecked
from reviewer.errors import UsageError
from reviewer.findings import CheckResult, StepResult
from reviewer.policy.schema import STATIC_CHECKS
from reviewer.project import Project
from reviewer.steps import run_step
from reviewer.util.parallel import Once, each
from reviewer.util.progress import Progress, silent

if TYPE_CHECKING:
    from reviewer.session import Session


def run_checks(
    session: Session,
    only: Sequence[str],
    shard: str | None,
    progress: Progress,
    stop_if: Callable[[StepResult], bool] | None = None,
    *,
    nearest_first: bool = False,
) -> StepResult:
    """Once `stop_if` is true of a check's result, the checks that are still running are ended.

    With `nearest_first`, the tests that are likeliest to fail run before the whole suite.
    """
    jobs = jobs_of(session, only, shard)
    names = dict.fromkeys([*session.policy.check_names, *(job.name for job in jobs)])
    if unknown := [name for name in only if name not in names]:
        raise UsageError(f"there is no check named {unknown[0]!r}", f"one of {', '.join(names)}")
    review = _Review(session, only, progress, stop_if, nearest_first)
    results = each(review.result, jobs)
    review.remember()
    notes = [_sandbox_note(session), StepResult(notes=session.environment_notes)]
    whole = merge_repeats(session.policy, StepResult.join([*results, *notes]))
    return mark_unchecked(session, whole)


class _Review:
    """Takes a job's result from the cache, or else runs the job."""

    def __init__(
        self,
        session: Session,
        only: Sequence[str],
        progress: Progress,
        stop_if: Callable[[StepResult], bool] | None,
        nearest_first: bool,
    ) -> None:
        self._session, self._only, self._progress, self._stop_if = session, only, progress, stop_if
        self._stopped, self._nearest_first = False, nearest_first
        self._fresh: list[tuple[Job, StepResult]] = []
        self._nearest: Once[StepResult | None] = Once()
        change, projects = session.change, (session.root, *session.projects)
        self._inputs = [
            [change.base.id, change.head.id, change.tip.id],
            [project.executor.fingerprint for project in projects],
        ]

    def result(self, job: Job) -> StepResult:
        if not job.always_shown and not (job.enabled and job.is_chosen(self._only)):
            return StepResult()
        if not job.is_chosen(self._only):
            return job.labelled(StepResult.of(job.name, "skipped", "left out by --only"))
        if not job.enabled:
            return switched_off(self._session, job)
        cache = self._session.host.cache
        if job.cacheable and (known := cache.get(self._cache_key(job), StepResult)):
            self._stop_on(known)
            return job.labelled(known, cached=True)
        if self._nearest_first and job.always_shown and job.name not in STATIC_CHECKS:
            found = self._nearest.get(job.project, lambda: self._run_nearest_tests(job))
            if found and job.name == "tests":
                return job.labelled(found)
        result = None if self._stopped and job.always_shown else self._run(job)
        if result is None or (self._stopped and _has_error(result)):
            return job.labelled(StepResult(checks=(_cut_short(job.name),)))
        if job.cacheable and not self._stopped:
            self._fresh.append((job, result))
        self._stop_on(result)
        return job.labelled(result)

    def remember(self) -> None:
        """The checks that share a project's test runs are kept together, or not at all."""
        unsettled = {
            job.project
            for job, result in self._fresh
            if job.runs_tests and (self._stopped or not _would_repeat(job.project, result))
        }
        for job, result in self._fresh:
            if not (_has_error(result) or (job.runs_tests and job.project in unsettled)):
                self._session.host.cache.put(self._cache_key(job), result)

    def _cache_key(self, job: Job) -> list[object]:
        key: list[object] = ["check", job.name, job.project.language.name, job.folder, self._inputs]
        if job.name not in STATIC_CHECKS:
            key += [sorted(self._only), job.shard, job.whole_suite, str(date.today())]
            key.append(job.project.tests.withheld.available)
        return key

    def _run(self, job: Job) -> StepResult:
        progress = self._progress if job.always_shown else silent
        with progress(f"{job.name} {job.folder}".strip()) as step:
            if job.name == "tests" and callable(step):
                job.project.tests.listen(step)
            return self._session.mask.apply(run_step(job.name, lambda: job.check(job)))

    def _run_nearest_tests(self, job: Job) -> StepResult | None:
        if not (job.whole_suite and job.project.policy.tests.enabled):
            return None
        with self._progress("the tests nearest the change"):
            result = run_step("tests", lambda: check_nearest(job.project))
        result = self._session.mask.apply(result)
        return result if self._stop_on(result) else None

    def _stop_on(self, result: StepResult) -> bool:
        if not (self._stop_if and self._stop_if(result)):
            return False
        self._stopped = True
        self._session.host.processes.stop(strays=False)
        return True


def _cut_short(name: str) -> CheckResult:
    summary = "did not run to its end: --fail-fast stopped at a blocking finding"
    return CheckResult(name=name, status="skipped", summary=summary, cut_short=True)


def _has_error(result: StepResult) -> bool:
    return any(check.status == "error" for check in result.checks)


def _would_repeat(project: Project, result: StepResult) -> bool:
    """A failure, a skip or a service may be different next time, so that review must look again."""
    has_failure = any(f.needs_answer or f.rule == "flaky-test" for f in result.findings)
    is_clean = not (has_failure or _has_error(result))
    return is_clean and project.tests.would_repeat(project.rules.doubtful_skips)


def _sandbox_note(session: Session) -> StepResult:
    note = (
        f"No sandbox: {session.host.sandbox.why_not}. The project's code ran with a scrubbed"
        " environment, but could read whatever this user can."
    )
    return StepResult() if session.host.sandbox else StepResult(notes=(note,))
