"""One run of a test runner, and what each test did in it."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

from reviewer.execution import ProcessResult
from reviewer.findings import Frozen
from reviewer.runners.ids import TestId
from reviewer.runners.runner import Exit
from reviewer.util.text import trim


class TestResult(Frozen):
    __test__ = False

    id: TestId
    """In the `collect` phase, the id of a file."""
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
        return self.id.path

    @property
    def name(self) -> str:
        return self.id.name

    @property
    def headline(self) -> str:
        """The first line of the error."""
        return trim(self.message.partition("\n")[0], 300)


class Access(NamedTuple):
    """Something that a run looked for and did not find, listed, started or connected to."""

    what: str
    name: str
    by: str
    """`project` for its own code, `library` for a library that it called, or `runner`."""
    test: str
    """Empty while the tests were being loaded."""
    file: str
    line: int
    """The innermost place in the project's own code, if there is one."""
    created: bool
    """The path existed by the end of the run, so the suite makes it itself."""


class TestRun(Frozen):
    __test__ = False

    runner: str
    process: ProcessResult
    exit: Exit | None
    """None when a deadline ended the run."""
    results: dict[TestId, TestResult]
    collected: tuple[TestId, ...]
    offered: int
    """How many tests there were before our own selection."""
    finished: bool
    last_started: TestId | None
    misplaced: tuple[str, ...]
    """The project's modules that were imported from somewhere other than the tree."""
    events: tuple[dict[str, Any], ...]
    """What the observers reported with `demur_events.emit`."""
    accesses: tuple[Access, ...]
    seconds: float
    start_up: float
    """The time until the tests were loaded."""
    longest_wait: float
    """The longest time without a test starting or ending."""
    granted: bool = True
    """It had the suite's variables, grants and network."""

    @cached_property
    def passed(self) -> set[TestId]:
        return {test for test, result in self.results.items() if result.outcome == "passed"}

    @cached_property
    def failed(self) -> dict[TestId, TestResult]:
        return {test: result for test, result in self.results.items() if result.outcome == "failed"}

    @property
    def uses_services(self) -> bool:
        """Whether it used a socket, so that two runs at once could share a database or a port."""
        return any(access.what in ("connect", "bind", "driver") for access in self.accesses)

    @property
    def left_network_alone(self) -> bool:
        """For a run with no network: nothing in it asked for one, not even C code or a child."""
        answers = {e.get("untouched") is True for e in self.events if e.get("kind") == "network"}
        connects = any(access.what == "connect" for access in self.accesses)
        return answers == {True} and not connects and not self.problem

    @property
    def hung(self) -> TestId | None:
        """The test that was running when a deadline ended the run."""
        unfinished = self.exit is None and self.last_started not in self.results
        return self.last_started if unfinished else None

    @property
    def problem(self) -> str | None:
        """Why these results are not complete or cannot be trusted, whatever the exit code."""
        ending = f"{self.runner} {self.process.ending}"
        if self.exit is None or not self.finished:
            where = f", in {self.last_started}" if self.last_started else ""
            return ending + (" and left no result" if self.exit else "") + where
        if self.misplaced:
            return f"the tests did not import the code under review: loaded {self.misplaced[0]}"
        if unrun := [test for test in self.collected if test not in self.results]:
            return f"{len(unrun)} of the collected tests never ran, such as {unrun[0]}"
        return ending if self.exit in ("aborted", "not-started") else None
