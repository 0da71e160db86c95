"""pytest's flags and exit codes."""

import posixpath
from collections.abc import Iterable, Sequence

from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.testing.ids import TestId
from reviewer.testing.runner import Exit, RunOptions

_EXITS: dict[int, Exit] = {0: "passed", 2: "aborted", 3: "aborted", 4: "not-started", 5: "no-tests"}


class Pytest:
    name = module = "pytest"
    test_style = "It is run by pytest."

    def __init__(self, python: Interpreter, folder: str, policy_arguments: Sequence[str]) -> None:
        self._python, self._folder, self._policy_arguments = python, folder, policy_arguments

    def is_installed(self) -> bool:
        return self._python.has("pytest")

    def arguments(self, options: RunOptions) -> list[str]:
        words = [
            "-p",
            "demur_pytest",
            *(self._policy_arguments if options.project_settings else []),
        ]
        words += ["-q", "--rootdir=.", "--color=no", "--continue-on-collection-errors"]
        # The last flag wins, so a project's -x cannot let an old failure hide a new one.
        words.append(f"--maxfail={int(options.stop_at_failure)}")
        # pytest takes long to rewrite a large module's assertions.
        words += ["--assert=plain", "--tb=no"] if options.outcomes_only else ["--tb=short"]
        if not options.project_settings:
            words += ["--noconftest", "-c", "/dev/null"]
        return words

    def read_exit_code(self, code: int) -> Exit:
        return _EXITS.get(code, "failed")

    def rerun_arguments(self, tests: Iterable[TestId]) -> list[str]:
        ids = (test.at(posixpath.relpath(test.path, self._folder)) for test in tests)
        return ["-m", "pytest", *self._policy_arguments, *ids]
