"""One run of one test file on one side, in the sandbox."""

from collections.abc import Callable

from reviewer.change import Snapshot
from reviewer.findings import Frozen, Status
from reviewer.model_review.proofs.placement import proof_folder
from reviewer.project import Project
from reviewer.testing import RunOptions, TestId, TestResult, TestRun
from reviewer.testing.results import Trace
from reviewer.testing.withheld import Withheld
from reviewer.util.paths import join
from reviewer.util.text import trim


class ProofRun(Frozen):
    path: str
    """Where the test file was put."""
    status: Status
    output: str
    problem: str = ""
    """Why the test did not really run."""
    failures: tuple[TestResult, ...] = ()
    passed: tuple[TestId, ...] = ()
    skipped: tuple[TestId, ...] = ()
    called: tuple[tuple[str, str], ...] = ()
    """The path and name of each function of the project's that the test ran."""
    imported: bool = False
    """It loaded at least one of the project's modules."""
    spawned: bool = False
    """It started another process, or could not be watched, so it may have run any code."""
    read_source: bool = False
    """The test itself opened one of the project's source files."""
    printed: str | None = None
    """What a model's script printed."""
    lacked: tuple[Withheld, ...] = ()
    """The variables, files and services whose absence may have made it fail."""


def run_proof(
    project: Project, side: Snapshot, test: bytes, attempt: int, seconds_left: Callable[[], float]
) -> ProofRun:
    """Run `test` beside the project's own tests. `seconds_left` raises when there are none.

    The tests' settings are the base's, so the change cannot alter the result.
    """
    name = project.tests.runner.file_patterns[0].replace("*", "demur_proof")
    path = join(proof_folder(project), name)
    base = project.change.base
    settings = filter(project.roles.configures_tests, {*side.entries, *base.entries})
    snapshot = side.with_paths_from(base, settings).with_files({path: test})

    def start(*, project_settings: bool) -> TestRun:
        seconds = project.policy.limits.proof_seconds
        options = RunOptions(
            model_test=path,
            seconds=min(seconds, seconds_left()),
            project_settings=project_settings,
            attempt=attempt,
        )
        run = project.tests.run(snapshot, select=[TestId(path)], options=options)
        if run.exit is None:
            # Raises if the review's deadline ended the run, which is not the test's fault.
            seconds_left()
        return run

    def compute() -> ProofRun:
        run = start(project_settings=True)
        if run.exit == "not-started" or any(result.path != path for result in run.failed.values()):
            # The base's test setup does not load here, but a test that needs no fixture can run.
            run = start(project_settings=False)
        return _summarise(project, run, side, path)

    key = ["proof", project.executor.fingerprint, snapshot.id, attempt]
    return project.host.cache.remember(
        key, ProofRun, compute, keep=lambda run: not (run.problem or run.lacked)
    )


def _summarise(project: Project, run: TestRun, side: Snapshot, test_path: str) -> ProofRun:
    failures = tuple(run.failed.values())
    unstarted = [result for result in failures if result.phase != "call"]
    problem = run.problem or ""
    if not problem and unstarted and len(unstarted) == len(failures):
        problem = f"it failed before or after the test itself: {unstarted[0].message}"
    elif not problem and not failures and not run.passed:
        problem = "no test ran"
    unmet = [result for result in run.results.values() if result.outcome != "passed"]
    trace = run.trace or Trace(spawned=True)

    def is_ours(path: str) -> bool:
        return path in side and project.is_code(path) and not project.roles.goes_with_tests(path)

    ours = sorted({(path, name) for path, name in trace.called if is_ours(path)})
    return ProofRun(
        path=test_path,
        status="error" if problem else "fail" if failures else "pass",
        output=trim(run.process.output.strip(), 4000),
        problem=trim(problem, 400),
        failures=() if run.problem else failures,
        passed=() if run.problem else tuple(sorted(run.passed)),
        skipped=tuple(sorted(run.results.keys() - run.passed - run.failed.keys())),
        called=tuple((path, name) for path, name in ours if name),
        printed=trace.printed,
        lacked=tuple(
            sorted(project.tests.withheld.suspects(run, unmet) if unmet or problem else ())
        ),
        imported=bool(ours),
        spawned=trace.spawned,
        read_source=any(map(is_ours, trace.read)),
    )
