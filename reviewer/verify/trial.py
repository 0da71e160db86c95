"""One run of one test file on one side, in the sandbox."""

import posixpath
from collections import Counter
from pathlib import Path

from reviewer.change import Snapshot
from reviewer.change.kinds import is_pytest_settings, is_source, is_test_module
from reviewer.execution import SuiteRun, TestResult, Workspace, prepare, run_pytest
from reviewer.findings import Frozen, Status
from reviewer.text import trim

FILE_NAME = "test_demur_proof.py"

_PLUGIN = Path(__file__).parent / "kit" / "demur_proof.py"


class Trial(Frozen):
    status: Status
    output: str
    problem: str = ""
    """Why the test did not really run."""
    failures: tuple[TestResult, ...] = ()
    passed: tuple[str, ...] = ()
    called: tuple[tuple[str, str], ...] = ()
    """The path and name of each function of the project's that the test ran."""
    imported: bool = False
    spawned: bool = False
    read_source: bool = False
    """The test itself opened one of the project's source files."""


def run_trial(workspace: Workspace, side: Snapshot, test: bytes, attempt: int = 1) -> Trial:
    """The test sits among the project's own, under the base's settings and `conftest.py` files,
    so that the change cannot rig its result.
    """
    path = posixpath.normpath(f"{_test_folder(workspace)}/{FILE_NAME}")
    snapshot = side.taking(workspace.change.base, is_pytest_settings).with_files({path: test})

    def compute() -> Trial:
        run = _run(workspace, snapshot, path)
        if run.ran.code == 4 or any(result.path != path for result in run.failed.values()):
            # The base's harness does not load here. A test that needs no fixture can do without.
            run = _run(workspace, snapshot, path, "--noconftest", "-c", "/dev/null")
        return _trial(run, side)

    key = ["trial", workspace.fingerprint, snapshot.id, attempt]
    return workspace.cache.remember(key, Trial, compute, keep=lambda trial: not trial.problem)


def _test_folder(workspace: Workspace) -> str:
    project = workspace.project
    tests = (p for p in workspace.change.base.files if is_test_module(p) and project.holds(p))
    folders = Counter(map(posixpath.dirname, tests))
    best = min(folders, key=lambda f: (f.count("/"), -folders[f], f), default=project.path)
    return best or "."


def _run(workspace: Workspace, snapshot: Snapshot, path: str, *options: str) -> SuiteRun:
    seconds = workspace.policy.limits.proof_seconds
    tree = prepare(workspace, snapshot)
    run = run_pytest(
        workspace,
        tree,
        args=["-o", "addopts=", *options, posixpath.relpath(path, workspace.project.path)],
        plugins=[_PLUGIN],
        env={"DEMUR_TEST_SECONDS": str(seconds / 2)},
        seconds=seconds,
        confined=True,
    )
    workspace.discard(tree)
    return run


def _trial(run: SuiteRun, side: Snapshot) -> Trial:
    failures = tuple(run.failed.values())
    unstarted = [result for result in failures if result.phase != "call"]
    problem = run.problem or ""
    if not problem and unstarted and len(unstarted) == len(failures):
        problem = f"it failed before or after the test itself: {unstarted[0].message}"
    elif not problem and not failures and not run.passed:
        problem = "no test ran"
    ran = {
        (str(event.get("path")), str(event.get("name")))
        for event in run.extra
        if event.get("kind") == "ran"
    }
    ours = sorted((path, name) for path, name in ran if path in side and is_source(path))
    return Trial(
        status="error" if problem else "fail" if failures else "pass",
        output=trim(run.ran.output.strip(), 4000),
        problem=trim(problem, 400),
        failures=() if run.problem else failures,
        passed=() if run.problem else tuple(sorted(run.passed)),
        called=tuple((path, name) for path, name in ours if name != "<module>"),
        imported=bool(ours),
        spawned=any(event.get("kind") == "spawned" for event in run.extra),
        read_source=any(
            (event.get("kind"), event.get("by")) == ("read", FILE_NAME)
            and is_source(str(event.get("path")))
            and str(event.get("path")) in side
            for event in run.extra
        ),
    )
