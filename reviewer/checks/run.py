"""Running every check, side by side."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from threading import Event, Lock

from reviewer.checks.conditional import conditional_checks, run_conditional_checks
from reviewer.checks.static.locations import installation_stamp
from reviewer.checks.static.results import merge_repeats
from reviewer.checks.unchecked import mark_unchecked
from reviewer.errors import UsageError
from reviewer.findings import CheckResult, StepResult
from reviewer.policy.schema import BUILT_IN_CHECKS, CustomCheck
from reviewer.project import Project
from reviewer.session import Session
from reviewer.steps import run_step
from reviewer.util.parallel import Once, each, start
from reviewer.util.progress import Progress

_SUITES_LEAD_SECONDS = 2
_STATIC_CHECKS = ("lint", "types", "security")
# Threads that import a package and one of its modules at the same time can deadlock.
_importing = Lock()


@dataclass(frozen=True)
class Job:
    name: str
    project: Project
    enabled: bool = True
    shard: str = ""
    custom: CustomCheck | None = None

    def run(self) -> StepResult:
        # Imported only now, because a cached check needs no code, and the suite must start early.
        kind = "custom" if self.custom else self.name
        with _importing:
            module = import_module(f"reviewer.checks.{kind}")
        check: Callable[..., StepResult] = getattr(module, f"check_{kind}")
        if self.custom:
            return check(self.project, self.custom)
        if self.name == "tests":
            return check(self.project, _parse_shard(self.shard))
        return check(self.project)

    @property
    def folder(self) -> str:
        return "" if self.project.path == "." else self.project.path

    @property
    def runs_tests(self) -> bool:
        return self.name not in _STATIC_CHECKS

    @property
    def cache_key(self) -> list[object]:
        project, change = self.project, self.project.change
        sides = [change.base.id, change.head.id, change.tip.id]
        machine: object = None
        if self.runs_tests:
            machine = project.tests.withheld.available
        elif self.name != "security":
            machine = installation_stamp(project.trees.checkout / project.path)
        # Integrity measures lines only when it can share the whole suite's run.
        part = project.tests.whole_suite_is_wanted if self.name == "integrity" else self.shard
        return ["check", self.name, part, project.executor.fingerprint, sides, machine]

    def labelled(self, result: StepResult, *, cached: bool = False) -> StepResult:
        labels = {"project": self.folder, "shard": self.shard, "cached": cached}
        return result.replace(checks=[check.replace(**labels) for check in result.checks])


def jobs_of(session: Session, shard: str = "") -> list[Job]:
    jobs = [
        Job(name, project, getattr(project.policy, name).enabled, shard if name == "tests" else "")
        for project in session.projects
        for name in BUILT_IN_CHECKS
    ]
    return jobs + [Job(check.name, session.root, custom=check) for check in session.policy.checks]


def _parse_shard(shard: str | None) -> tuple[int, int] | None:
    if not shard:
        return None
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard {shard} is not I/N with I from 1 to N", "--shard 1/3")
    return int(match[1]), int(match[2])


def run_checks(
    session: Session,
    only: Sequence[str],
    shard: str | None,
    progress: Progress,
    stop_if: Callable[[StepResult], bool] | None = None,
) -> StepResult:
    """Once `stop_if` is true of a check's result, the checks that are still running are ended."""
    names = [*session.policy.check_names, *conditional_checks(session.policy)]
    if unknown := [name for name in only if name not in names]:
        raise UsageError(f"there is no check named {unknown[0]!r}", f"one of {', '.join(names)}")
    for project in session.projects:
        wanted = project.policy.tests.enabled and (not only or "tests" in only)
        project.tests.whole_suite_is_wanted = wanted and not _parse_shard(shard)
    for project in (session.root, *session.projects):
        # It reads thousands of files' times, which is far slower beside other threads.
        _ = project.executor.fingerprint
    scheduler = _Scheduler(session, only, progress, stop_if)
    conditional = start(scheduler.run_conditional)
    results = [*each(scheduler.run, jobs_of(session, shard or "")), conditional.result()]
    notes = [_sandbox_note(session), StepResult(notes=session.environment_notes)]
    return mark_unchecked(
        session, merge_repeats(session.policy, StepResult.join([*results, *notes]))
    )


def switched_off(session: Session, job: Job) -> StepResult:
    by_policy = not getattr(session.policy, job.name).enabled
    why = "switched off by the policy" if by_policy else "these files are outside every test suite"
    return job.labelled(StepResult.of(job.name, "skipped", why))


class _Scheduler:
    def __init__(
        self,
        session: Session,
        only: Sequence[str],
        progress: Progress,
        stop_if: Callable[[StepResult], bool] | None,
    ) -> None:
        self._session, self._only, self._progress, self._stop_if = session, only, progress, stop_if
        self._stopped = False
        self._static_left = {project: set(_STATIC_CHECKS) for project in session.projects}
        self._nearest: Once[StepResult | None] = Once()
        # The suite usually ends last, so nothing competes with it until its process has started.
        self._tests_started = Event()
        for project in session.projects:
            project.tests.on_start = self._tests_started.set
        if not session.projects:
            self._tests_started.set()

    def run(self, job: Job) -> StepResult:
        try:
            return self._result(job)
        finally:
            if job.name == "tests":
                self._tests_started.set()
            elif not job.runs_tests:
                self._static_left[job.project].discard(job.name)
                if not self._static_left[job.project]:
                    job.project.trees.discard_shared()

    def _result(self, job: Job) -> StepResult:
        if self._only and job.name not in self._only:
            return job.labelled(StepResult.of(job.name, "skipped", "left out by --only"))
        if not job.enabled:
            return switched_off(self._session, job)
        session = self._session
        # What a custom check depends on, such as a database of advisories, cannot be known.
        if not job.custom and (known := session.cache.get(job.cache_key, StepResult)):
            self._stop_on(known)
            return job.labelled(known, cached=True)
        if self._stop_if and job.runs_tests:
            found = self._nearest.get(job.project, lambda: self._run_nearest_tests(job.project))
            if found and job.name == "tests":
                return job.labelled(found)
        if job.name != "tests":
            self._tests_started.wait(_SUITES_LEAD_SECONDS)
        result = None if self._stopped else self._run(job)
        if result is None or (self._stopped and _has_error(result)):
            return job.labelled(StepResult(checks=(_cut_short(job.name),)))
        if not job.custom and not self._stopped and _is_settled(result):
            session.cache.put(job.cache_key, result)
        self._stop_on(result)
        return job.labelled(result)

    def run_conditional(self) -> StepResult:
        """The dependency and migration checks, which cover all the projects at once."""
        session = self._session
        self._tests_started.wait(_SUITES_LEAD_SECONDS)
        keys = [Job("tests", project).cache_key for project in (session.root, *session.projects)]
        result = session.cache.remember(
            ["conditional checks", keys, self._only],
            StepResult,
            lambda: run_conditional_checks(session, self._only),
            keep=lambda found: _is_settled(found) and not session.policy.dependencies.index,
        )
        if self._stopped and _has_error(result):
            return StepResult(checks=tuple(_cut_short(check.name) for check in result.checks))
        self._stop_on(result)
        return result

    def _run(self, job: Job) -> StepResult:
        label = f"{job.name} {job.folder}".strip()
        with self._progress(label) as step:
            if job.name == "tests" and callable(step):
                job.project.tests.on_progress = step
            result = run_step(job.name, job.run)
            # The masker scans the diff on first use, which must not delay the check's start.
            return self._session.mask.apply(result)

    def _run_nearest_tests(self, project: Project) -> StepResult | None:
        from reviewer.checks.tests.nearest import check_nearest

        if not project.tests.whole_suite_is_wanted:
            return None
        with self._progress("the tests nearest the change"):
            result = run_step("tests", lambda: check_nearest(project))
        result = self._session.mask.apply(result)
        return result if self._stop_on(result) else None

    def _stop_on(self, result: StepResult) -> bool:
        if not (self._stop_if and self._stop_if(result)):
            return False
        self._stopped = True
        self._session.root.host.processes.stop(strays=False)
        return True


def _cut_short(name: str) -> CheckResult:
    summary = "did not run to its end: --fail-fast stopped at a blocking finding"
    return CheckResult(name=name, status="skipped", summary=summary, cut_short=True)


def _has_error(result: StepResult) -> bool:
    return any(check.status == "error" for check in result.checks)


def _is_settled(result: StepResult) -> bool:
    """An error or a flaky test may not come again, so the next review must look for itself."""
    flaky = any(finding.rule == "flaky-test" for finding in result.findings)
    return not flaky and not _has_error(result)


def _sandbox_note(session: Session) -> StepResult:
    note = (
        f"No sandbox: {session.sandbox.why_not}. The project's code ran with a scrubbed"
        " environment, but could read whatever this user can."
    )
    return StepResult() if session.sandbox else StepResult(notes=(note,))
