"""One run of pytest, and what each test did in it."""

import json
import os
import posixpath
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from reviewer.change import Snapshot
from reviewer.errors import StepError
from reviewer.execution import bytecode
from reviewer.execution.interpreter import KIT
from reviewer.execution.launch import launcher
from reviewer.execution.process import Ran
from reviewer.execution.roots import own_names
from reviewer.execution.workspace import Tree, Workspace
from reviewer.findings import Frozen
from reviewer.text import printable, trim


class TestResult(Frozen):
    __test__ = False

    id: str
    """pytest's node id, with its path from the repository's root. A file's, for `collect`."""
    outcome: Literal["passed", "failed", "skipped", "xfailed"]
    phase: Literal["collect", "setup", "call", "teardown"]
    line: int | None = None
    seconds: float = 0
    message: str = ""
    detail: str = ""
    raised: tuple[str, ...] = ()
    """The exception's class, then its bases."""
    frames: tuple[tuple[str, int], ...] = ()
    """The traceback's places inside the tree, outermost first."""

    @property
    def path(self) -> str:
        return self.id.partition("::")[0]

    @property
    def name(self) -> str:
        return self.id.partition("::")[2]


class SuiteRun(Frozen):
    ran: Ran
    results: dict[str, TestResult]
    collected: tuple[str, ...]
    offered: int
    """How many tests there were before our own selection."""
    finished: bool
    last_started: str | None
    strays: tuple[str, ...]
    extra: tuple[dict[str, Any], ...]
    """Events that other plugins wrote with `demur_events.emit`."""

    @cached_property
    def passed(self) -> set[str]:
        return {test for test, result in self.results.items() if result.outcome == "passed"}

    @cached_property
    def failed(self) -> dict[str, TestResult]:
        return {test: result for test, result in self.results.items() if result.outcome == "failed"}

    @property
    def problem(self) -> str | None:
        """Why these results cannot be taken for the whole truth. An exit code proves little."""
        if self.ran.code is None or not self.finished:
            where = f", in {self.last_started}" if self.last_started else ""
            lost = "" if self.ran.code is None else " and left no result"
            return f"pytest {self.ran.ending}{lost}{where}"
        if self.strays:
            return f"the tests did not import the code under review: loaded {self.strays[0]}"
        if unrun := [test for test in self.collected if test not in self.results]:
            return f"{len(unrun)} of the collected tests never ran, such as {unrun[0]}"
        return f"pytest {self.ran.ending}" if self.ran.code in (2, 3, 4) else None


def prepare(workspace: Workspace, snapshot: Snapshot) -> Tree:
    """A fresh tree that is ready for its tests: built, if the policy says how."""
    tree = workspace.tree(snapshot)
    bytecode.restore(workspace, tree)
    if command := workspace.policy.tests.build:
        tests = workspace.policy.tests
        ran = workspace.run(tree, command, pass_env=tests.env, network=tests.network)
        if ran.code != 0:
            raise StepError(f"tests.build {ran.ending}: {trim(workspace.tidy(ran.output), 2000)}")
    return tree


def run_pytest(
    workspace: Workspace,
    tree: Tree,
    *,
    select: Iterable[str] | None = None,
    shard: tuple[int, int] | None = None,
    args: Sequence[str] = (),
    plugins: Sequence[Path] = (),
    env: Mapping[str, str] | None = None,
    readable: Iterable[Path] = (),
    seconds: float | None = None,
    confined: bool = False,
) -> SuiteRun:
    """Run a tree's tests with the settings that the tree has.

    `select` narrows the run to ids of files, classes, functions or single cases, without changing
    how pytest discovers them. `plugins` are files, loaded by their stem. `confined` is for code
    that a model wrote: none of the policy's arguments, variables or network, and a memory limit.
    """
    python, policy, project = workspace.python, workspace.policy, workspace.project.path
    if not python.has("pytest"):
        fix = "install the project's test dependencies there, or give --python another"
        raise StepError(f"pytest is not installed for {python.executable}", fix)
    name = uuid.uuid4().hex
    events, job = tree.io / f"{name}.events", tree.io / f"{name}.json"
    folders = [KIT, *(plugin.parent for plugin in plugins)]
    settings = {
        "events": str(events),
        "select": None if select is None else [_from_project(test, project) for test in select],
        "shard": shard,
        "root": str(tree.root),
        "checkout": str(workspace.checkout),
        "names": own_names(tree.snapshot, tree.roots),
        "allowed": [str(path) for path in (*folders, *python.prefixes)],
    }
    job.write_text(json.dumps(settings))
    command, variables = launcher(workspace, tree, python, "pytest", folders)
    for plugin in ("demur_events", *(plugin.stem for plugin in plugins)):
        command += ["-p", plugin]
    command += [] if confined else policy.tests.args
    # The last word wins, so a project's -x cannot let an old failure hide a new one.
    command += ["-q", "--rootdir=.", "--color=no", "--tb=short", "--maxfail=0"]
    command += ["--continue-on-collection-errors", *args]
    ran = workspace.run(
        tree,
        command,
        env={**variables, "DEMUR_JOB": str(job), **(env or {})},
        pass_env=() if confined else policy.tests.env,
        network=policy.tests.network and not confined,
        seconds=seconds,
        memory_mb=policy.limits.proof_memory_mb if confined else None,
        readable=[*folders, *readable],
    )
    ran = ran.but(output=trim(workspace.tidy(ran.output), 20_000))
    return _gather(workspace, tree, ran, tree.read(events) or b"")


def _from_project(test: str, project: str) -> str:
    path, separator, rest = test.partition("::")
    return posixpath.relpath(path or ".", project) + separator + rest


def _gather(workspace: Workspace, tree: Tree, ran: Ran, log: bytes) -> SuiteRun:
    def from_root(test: str) -> str:
        path, separator, rest = printable(test).partition("::")
        return posixpath.normpath(f"{workspace.project.path}/{path}") + separator + rest

    results: dict[str, TestResult] = {}
    collected: dict[str, None] = {}
    offered, finished, started, strays, extra = 0, False, None, [], []
    for line in log.splitlines():
        # The tests can write here too, and a full disk cuts a line short.
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            match event := json.loads(line):
                case {"kind": "result", "outcome": "passed" | "failed" | "skipped" | "xfailed"}:
                    event["id"] = from_root(event["id"])
                    if event["id"] not in results or results[event["id"]].outcome != "failed":
                        results[event["id"]] = _result(workspace, tree, event)
                case {"kind": "collected"}:
                    collected |= dict.fromkeys(map(from_root, event["tests"]))
                case {"kind": "offered"}:
                    offered = int(event["count"])
                case {"kind": "started"}:
                    started = from_root(event["id"])
                case {"kind": "finished"}:
                    finished = finished or not event["worker"]
                    strays += [printable(stray) for stray in event["strays"]]
                case _:
                    extra.append(dict(event))
    return SuiteRun(
        ran=ran,
        results=results,
        collected=tuple(collected),
        offered=offered,
        finished=finished,
        last_started=started,
        strays=tuple(strays),
        extra=tuple(extra),
    )


def _result(workspace: Workspace, tree: Tree, event: dict[str, Any]) -> TestResult:
    for key in event.keys() & {"message", "detail"}:
        event[key] = printable(workspace.tidy(event[key]))
    frames = [(tree.relative(os.fspath(file)), line) for file, line in event.get("frames", ())]
    event["frames"] = [(path, line) for path, line in frames if path and path in tree.snapshot]
    return TestResult.model_validate(event)


def run_suite(
    workspace: Workspace,
    snapshot: Snapshot,
    select: Iterable[str] | None = None,
    shard: tuple[int, int] | None = None,
) -> SuiteRun:
    """`run_pytest` in a tree of its own, shared within a review and cached across reviews."""
    chosen = None if select is None else sorted(select)

    def compute() -> SuiteRun:
        tree = prepare(workspace, snapshot)
        run = run_pytest(workspace, tree, select=chosen, shard=shard)
        workspace.discard(tree)
        return run

    key = ["suite", workspace.fingerprint, snapshot.id, chosen, shard]
    # A failure may be the machine's. Kept for the base, it would excuse a later change's.
    return workspace.once(
        json.dumps(key),
        lambda: workspace.cache.remember(
            key, SuiteRun, compute, keep=lambda run: not run.problem and not run.failed
        ),
    )
