"""One run of one test file on one side, in the sandbox."""

import posixpath
from collections.abc import Callable

from reviewer.change import Snapshot
from reviewer.change.kinds import is_pytest_settings
from reviewer.findings import Frozen, Status
from reviewer.model_review.proofs.placement import proof_folder
from reviewer.project import Project
from reviewer.runners import RunOptions, TestId, TestResult, TestRun
from reviewer.runners.withheld import Withheld
from reviewer.util.text import trim

_FILE_NAME = "test_demur_proof.py"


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
    """It started another process, which may have run the project's code."""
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

    The settings and `conftest.py` files are the base's, so the change cannot alter the result.
    """
    path = posixpath.normpath(f"{proof_folder(project)}/{_FILE_NAME}")
    base = project.change.base
    settings = filter(is_pytest_settings, {*side.entries, *base.entries})
    snapshot = side.with_paths_from(base, settings).with_files({path: test})

    def start(*, project_settings: bool) -> TestRun:
        seconds = project.policy.limits.proof_seconds
        options = RunOptions(
            model_test=path,
            observers={"demur_proof": {"seconds": seconds / 2}},
            seconds=min(seconds, seconds_left()),
            project_settings=project_settings,
            attempt=attempt,
        )
        run = project.tests.run(snapshot, select=[path], options=options)
        if run.exit is None:
            # If it was the review's deadline that ended it, that is no fault of the test's.
            seconds_left()
        return run

    def compute() -> ProofRun:
        run = start(project_settings=True)
        if run.exit == "not-started" or any(result.path != path for result in run.failed.values()):
            # The base's test setup does not load here. A test that needs no fixture still can.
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
    ran = {
        (str(event.get("path")), str(event.get("name")))
        for event in run.events
        if event.get("kind") == "ran"
    }
    unmet = [result for result in run.results.values() if result.outcome != "passed"]
    is_source = project.test_files.is_source
    printed = [str(event.get("text")) for event in run.events if event.get("kind") == "printed"]
    ours = sorted((path, name) for path, name in ran if path in side and is_source(path))
    return ProofRun(
        path=test_path,
        status="error" if problem else "fail" if failures else "pass",
        output=trim(run.process.output.strip(), 4000),
        problem=trim(problem, 400),
        failures=() if run.problem else failures,
        passed=() if run.problem else tuple(sorted(run.passed)),
        skipped=tuple(sorted(run.results.keys() - run.passed - run.failed.keys())),
        called=tuple((path, name) for path, name in ours if name != "<module>"),
        printed=project.executor.tidy(printed[0]) if printed else None,
        lacked=tuple(sorted(project.tests.withheld.behind(run, unmet) if unmet or problem else ())),
        imported=bool(ours),
        spawned=any(event.get("kind") == "spawned" for event in run.events),
        read_source=any(
            (event.get("kind"), event.get("by")) == ("read", _FILE_NAME)
            and is_source(str(event.get("path")))
            and str(event.get("path")) in side
            for event in run.events
        ),
    )
