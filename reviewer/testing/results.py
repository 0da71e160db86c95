"""One run of a test runner, and what each test did in it."""

from functools import cached_property
from typing import Literal, NamedTuple

from reviewer.execution import ProcessResult
from reviewer.findings import Frozen
from reviewer.testing.ids import TestId
from reviewer.testing.runner import Exit
from reviewer.util.text import trim

FailureKind = Literal[
    "assertion", "missing-module", "missing-name", "misuse", "build", "timeout", "exit", "crash"
]
"""`missing-module` is a package that is not installed; one of the project's own modules is a
`missing-name`. `misuse` is a call with the wrong arguments, or with a file that is not there."""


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
    kind: FailureKind = "crash"
    """How a failing test failed. The runner decides."""
    raised: tuple[str, ...] = ()
    """The error's class, then other names for that error. They are only compared and shown."""
    frames: tuple[tuple[str, int], ...] = ()
    """The traceback's places inside the tree, outermost first."""

    @property
    def path(self) -> str:
        return self.id.path

    @property
    def name(self) -> str:
        return self.id.name

    @property
    def is_raised_by_test(self) -> bool:
        """Whether the test's own file raised the error, and not the code under test."""
        return all(path == self.path for path, _ in self.frames[-1:])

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


class Trace(Frozen):
    """What the tests of a run did, if it is a model's test or has `RunOptions.calls`."""

    called: tuple[tuple[str, str], ...] = ()
    """The path and name of each function that it ran. A module that it loaded has no name."""
    read: tuple[str, ...] = ()
    """The source files that the test itself opened."""
    spawned: bool = False
    """It started another process, which may have run the project's code."""
    printed: str | None = None
    """What a model's script printed."""


class TestRun(Frozen):
    __test__ = False

    runner: str
    process: ProcessResult
    exit: Exit | None
    """None when a deadline ended the run."""
    outcomes: tuple[TestResult, ...]
    collected: tuple[TestId, ...]
    offered: int
    """How many tests there were before our own selection."""
    offered_files: tuple[str, ...] = ()
    """The files that hold those tests."""
    finished: bool
    last_started: TestId | None
    misplaced: tuple[str, ...]
    """The project's modules that were imported from somewhere other than the tree."""
    accesses: tuple[Access, ...] | None
    """None if the runner cannot observe them."""
    reached: tuple[tuple[int, TestId | None], ...] | None
    """The position of a probe, with a test that reached the probe. None if not observed."""
    unwatched: tuple[int, ...]
    """The probes in files that were loaded in a way that the runner cannot observe."""
    idle: tuple[TestId, ...] = ()
    """See `RunOptions.idle_tests`."""
    caught: tuple[TestResult, ...] = ()
    """See `RunOptions.caught_errors`."""
    seed_options: tuple[str, ...] = ()
    """The runner's options that repeat the order and the random data of this run."""
    trace: Trace | None
    seconds: float
    start_up: float
    """The time until the tests were loaded."""
    longest_wait: float
    """The longest time without a test starting or ending."""
    granted: bool = True
    """It had the suite's variables, grants and network."""

    @cached_property
    def results(self) -> dict[TestId, TestResult]:
        return {result.id: result for result in self.outcomes}

    @cached_property
    def passed(self) -> set[TestId]:
        return {test for test, result in self.results.items() if result.outcome == "passed"}

    @cached_property
    def failed(self) -> dict[TestId, TestResult]:
        return {test: result for test, result in self.results.items() if result.outcome == "failed"}

    @property
    def may_connect(self) -> bool:
        """Whether it connected to anything, loaded a driver that can, or could not be watched."""
        return self.accesses is None or any(a.what in ("connect", "driver") for a in self.accesses)

    @property
    def has_children(self) -> bool:
        """Whether it started a program. What a program does cannot be watched."""
        return any(access.what == "program" for access in self.accesses or ())

    @cached_property
    def found_files(self) -> set[str]:
        """The files in which the runner found tests or tried to, also in other shards."""
        return {*self.offered_files, *(test.path for test in self.results)}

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
