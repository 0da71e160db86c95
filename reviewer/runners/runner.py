"""What the test matrix needs from a test runner."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from reviewer.runners.ids import TestId

Shard = tuple[int, int]
"""The Ith of N parts of a suite."""
Exit = Literal["passed", "failed", "no-tests", "not-started", "aborted"]
"""What a runner's exit code says about the run as a whole."""


@dataclass(frozen=True)
class RunOptions:
    shard: Shard | None = None
    observers: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """Modules in `execution/plugins/` that watch the run, each with its settings."""
    seconds: float | None = None
    stop_at_failure: bool = False
    outcomes_only: bool = False
    """Nobody will read the failures' messages, so the runner may skip work on them."""
    confined: bool = False
    """It runs code that a model wrote. It gets a limit on memory and, unless the policy shares
    them with proofs, none of the suite's variables, grants or network."""
    model_test: str | None = None
    """The path of a test file that a model wrote. It alone is run, confined, whatever tests the
    project's settings select."""
    project_settings: bool = True
    """Whether the project's test settings and fixtures apply at all."""
    exclude: tuple[TestId, ...] = ()
    order: tuple[TestId, ...] = ()
    """The tests inside the first of these run first, and so on. Otherwise their order is kept."""
    libraries: Path | None = None
    """A folder of packages that take the place of the installed ones."""
    before_suite: bool = False
    """It does not wait for the head's whole suite, which otherwise has the first turn."""
    waits_for_choice: bool = False
    """It loads the selected tests, and then waits to be told which one to run."""
    attempt: int = 1
    """Results are remembered. A later attempt runs the same tests again."""


class Runner(Protocol):
    name: str
    module: str
    """The module that the launcher runs as a program."""
    test_style: str
    """What a model must know to write a test for this runner. Empty for pytest."""

    def is_installed(self) -> bool: ...

    def arguments(self, options: RunOptions) -> list[str]:
        """The arguments for one run. Tests are selected by the runner's plugin, not by these."""

    def read_exit_code(self, code: int) -> Exit: ...

    def rerun_command(self, tests: Iterable[TestId]) -> list[str]:
        """What a person would type after `python`, in the project's folder, to run these tests."""
